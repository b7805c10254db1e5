// The judge of Python's `check_function`: which values a kernel may give for its plain formula.
// docs/reference/python-api.md states these rules for users, under "What passes" and "NaN".
#pragma once

#include <map>
#include <optional>
#include <set>

#include <tensorcheck/core/tensor.hpp>

#include "program/json/text.hpp"

namespace tensorcheck {

struct FunctionInput {
  enum class Role : std::uint8_t { argument, upstream, constant };

  Role role = Role::argument;
  std::vector<Real> values;
  /// A constant that the tracer has computed may have a further relative error, and a further
  /// number of roundoffs of the dtype in which a kernel accumulates.
  Real error = 0;
  Index roundoffs = 0;
};
constexpr auto names(FunctionInput::Role /*unused*/) {
  return name_list("argument", "upstream", "constant");
}

struct FunctionCase {
  /// In the case format, with the formula as the function "formula". Its values are in `inputs`.
  Json program;
  std::map<std::string, FunctionInput> inputs;
  std::vector<std::string> results;
  std::vector<std::string> gradients;
  /// Those of them that the kernel computes from terms which cancel, as its user has said.
  std::set<std::string> cancelling;
  /// Steps and constants that promise only this half type, even if the library widens them.
  std::map<std::string, DType> widened;
  DType dtype = DType::float64;   ///< Of the float arguments.
  DType widest = DType::float64;  ///< A step in a wider dtype is judged as a step in this one.
  double exp_error = 0;           ///< The relative error that the user allows the kernel's `exp`.
  bool gave_nan = false;          ///< The library's own run of the formula gave a NaN.
  bool may_drop_nan = false;  ///< The kernel may ignore a NaN in an argument, as attention does.
};

/// What a pass on a tensor shows about the kernel.
enum class Evidence : std::uint8_t {
  judged,     ///< Most elements are decided, and one at least to within half its size.
  zero,       ///< Most are decided, but all are zero: the terms cancel, or there are none.
  undecided,  ///< Neither.
};
constexpr auto names(Evidence /*unused*/) { return name_list("judged", "zero", "undecided"); }

/// The right values of one result or gradient, and how sharp a check they are.
struct Allowed {
  Tensor tensor;  ///< In row-major storage of its own.

  bool has_nan = false;          ///< The formula gives NaN somewhere.
  std::vector<bool> undecided;   ///< In row-major order.
  std::vector<bool> may_be_nan;  ///< Likewise, where NaN is right too. Empty if it is nowhere.
  Real resolution = infinity;    ///< The least relative error that shows, if every element has it.
  Evidence evidence = Evidence::undecided;
  Real slack = 0;  ///< What each element may be off by, beyond rounding, because terms cancel.

  /// Raises the evidence to `judged` if most elements are decided, and this error would show.
  void note_resolution(Real relative_error);
};

/// By the names of the results and gradients. Throws if the reference cannot take the case.
std::map<std::string, Allowed> allowed_values(const FunctionCase& asked);

/// What a tensor may hold that the kernel must leave as it was. A NaN stands for any value.
Allowed unchanged_values(std::vector<Real> held);

struct WrongValues {
  std::vector<Index> positions;  ///< Row-major. Those furthest outside their bounds come first.
  Real relative_error = 0;       ///< The largest in the whole tensor.
};

/// Nothing if all are right.
std::optional<WrongValues> wrong_values(const Allowed& right, std::span<const Real> observed);

}  // namespace tensorcheck
