// Names, numbers and lists as C++ source.
#pragma once

#include <tensorcheck/program.hpp>

namespace tensorcheck::cpp_source {

/// By tensor id: distinct identifiers near to the tensors' names, which may be any text.
std::vector<std::string> identifiers(const Program& program);

/// A literal that converts to the dtype's `value` inside braces.
std::string literal(DType dtype, Real value);

/// The same, and for a float dtype one that is not an integer literal.
std::string typed_literal(DType dtype, Real value);

/// `{1, 2}`
std::string braced(const std::vector<std::string>& items);
std::string braced(const std::vector<Index>& numbers);
std::string braced_values(const Array& array);

/// Whether it has elements, and they are all the same.
bool is_uniform(const Array& array);

/// The statement as indented lines, broken after commas where it is too long.
std::string wrapped(std::string_view statement, std::size_t indent);

}  // namespace tensorcheck::cpp_source
