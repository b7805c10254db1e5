// Names, numbers and lists as C++ source.
#pragma once

#include <tensorcheck/program.hpp>

namespace tensorcheck::cpp_source {

/// By tensor id: distinct identifiers near to the tensors' names, which may be any text. None is
/// a function or a namespace that the source `taken` names.
std::vector<std::string> identifiers(const Program& program, std::string_view taken);

/// Whether the source has this text, and not as a member or as the end of a longer name.
bool mentions(std::string_view source, std::string_view text);

/// A literal that converts to the dtype's `value` inside braces.
std::string literal(DType dtype, Real value);

/// The same, and for a float dtype one that is not an integer literal.
std::string typed_literal(DType dtype, Real value);

/// `{1, 2}`
std::string braced(const std::vector<std::string>& items);
std::string braced(const std::vector<Index>& numbers);
std::string braced_values(const Array& array);

/// Whether the values are many, and far shorter when each run of equal ones is written once.
bool has_long_runs(const Array& array);

/// An expression for a `std::vector` of that element type.
std::string values_source(const Array& array, std::string_view type);

/// Whether it has elements, and they are all the same.
bool is_uniform(const Array& array);

/// By name, the source that stands in its place.
using Holes = std::map<std::string, std::string, std::less<>>;

/// The expression with each name that is a hole replaced. A member or a qualified name is no hole.
std::string filled(std::string_view expression, const Holes& holes);

/// `a`, `b` and so on for each operand, and `operands` for them all.
Holes operand_holes(const std::vector<std::string>& operands);

/// Each attribute of the step under two names: its key, and a call such as `step.list("widths")`.
Holes attribute_holes(const Step& step);

/// The statement as indented lines, broken after commas where it is too long.
std::string wrapped(std::string_view statement, std::size_t indent);

}  // namespace tensorcheck::cpp_source
