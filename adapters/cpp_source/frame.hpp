// What every C++ reproducer has around its library's calls: the build line, the check and `main`.
#pragma once

#include <functional>

#include <tensorcheck/adapter.hpp>

namespace tensorcheck::cpp_source {

/// How a program looks at a tensor, as C++ expressions.
struct Reading {
  std::string is_right_form;  ///< Whether it has the dtype and the shape of its check.
  std::string element;        ///< The one at the position.
};

/// The parts of a program that are in its library's idiom.
struct Parts {
  std::string build_line;  ///< Makes ./repro of repro.cpp.
  std::vector<std::string> headers;
  std::vector<std::string> helpers;    ///< Definitions that go before `main`.
  std::vector<std::string> functions;  ///< Those of the case, which go after them.
  std::function<Reading(const std::string& name, const Check& check, Index position)> reading;

  std::vector<std::string> names;   ///< Of the variables, by tensor id.
  std::vector<std::string> inputs;  ///< Statements.
  std::vector<std::string> steps;   ///< One statement for each step.

  /// Whether any of that source has this text.
  [[nodiscard]] bool uses(std::string_view text) const;
};

/// Throws Unsupported for a training case.
const Program& program_of(const Reproduction& reproduction);

/// Adds those functions of the header that a statement calls. Each is a paragraph that has
/// `inline`.
void add_called_helpers(Parts& parts, std::string_view header);

std::string assemble(const Reproduction& reproduction, const Parts& parts);

}  // namespace tensorcheck::cpp_source
