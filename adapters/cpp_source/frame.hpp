// What every C++ reproducer has around its library's calls: the build line, the checks and `main`.
#pragma once

#include <functional>

#include <tensorcheck/adapter.hpp>

namespace tensorcheck::cpp_source {

/// The parts of a program that are in its library's idiom.
struct Parts {
  std::string build_line;  ///< Makes ./repro of repro.cpp.
  std::vector<std::string> headers;
  std::vector<std::string> helpers;    ///< Definitions that go before `main`.
  std::vector<std::string> functions;  ///< Those of the case, which go after them.

  /// The start of `bool check(...)`, up to its comparison of the values. Its parameters include
  /// `name` and `std::vector<Expected> expected`, and it defines `std::vector<long double> values`.
  std::string check_opening;
  /// A call of `check`, up to its last argument.
  std::function<std::string(const std::string& name, const Check& check)> check_call;

  std::vector<std::string> names;   ///< Of the variables, by tensor id.
  std::vector<std::string> inputs;  ///< Statements.
  std::vector<std::string> steps;   ///< One statement for each step.
};

/// Throws Unsupported for a training case.
const Program& program_of(const Reproduction& reproduction);

/// Adds those functions of the header that a statement calls. Each is a paragraph that has
/// `inline`.
void add_called_helpers(Parts& parts, std::string_view header);

std::string assemble(const Reproduction& reproduction, const Parts& parts);

}  // namespace tensorcheck::cpp_source
