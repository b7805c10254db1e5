// The shapes that a user's op takes.
#pragma once

#include <tensorcheck/declaration.hpp>

namespace tensorcheck {

/// One operand's part of `UserOp::shapes`.
struct ShapePattern {
  bool leading = false;           ///< It starts with `...`.
  std::vector<std::string> axes;  ///< The last ones: each a name, or a number.
};

/// One for each operand. Throws an InputError.
std::vector<ShapePattern> patterns_of(const UserOp& op);

/// By the axes of the patterns that are numbers, their extents.
std::map<std::string, Index> fixed_extents(const std::vector<ShapePattern>& patterns);

/// Whether the leading axes broadcast is for the op's formula to say.
bool takes_shapes(const UserOp& op, const std::vector<Shape>& shapes);

}  // namespace tensorcheck
