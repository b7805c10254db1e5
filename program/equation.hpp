// The equations of `einsum`, such as "bij,bjk->bik".
#pragma once

#include <tensorcheck/program.hpp>

namespace tensorcheck {

/// A number for each axis of each operand, and of the result. Axes with the same number go
/// together. Those that the result lacks are summed over.
struct Labels {
  /// In a parsed equation, it stands for any number of axes.
  static constexpr Index ellipsis = -1;

  std::vector<List> operands;
  List result;
};

/// A label is its letter's code. Without "->", the result has the ellipsis and then each letter
/// that occurs once, in order. Throws an InputError.
Labels parse_equation(std::string_view equation, std::size_t operands);

/// The reverse, always with "->".
std::string equation_text(const Labels& labels);

/// With a negative label for each axis under an ellipsis, counted from the last of them. Nothing if
/// the labels do not fit these ranks.
std::optional<Labels> with_ellipsis_spread(Labels labels, std::span<const Index> ranks);

}  // namespace tensorcheck
