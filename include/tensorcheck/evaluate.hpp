// Whole programs.
#pragma once

#include <tensorcheck/engine.hpp>

namespace tensorcheck {

struct ExpectedRefusal {
  std::size_t step;
  Rule rule;
  std::string cause;
  OnError by;  ///< How the backend says that it refuses.

  /// Whether the backend may also take the step, and give any result that can be read.
  [[nodiscard]] bool is_optional() const { return rule.number == rule::open_step.number; }
};

/// What a right backend shows after a case.
struct Expectation {
  std::deque<Tensor> tensors;              ///< By id. One that was never made has no storage.
  std::optional<ExpectedRefusal> refusal;  ///< The program then stops there.
  /// The steps that go back through a tensor which has been written to since. Rule G4.
  std::vector<std::size_t> refusable;
  bool needs_recorded_writes = false;

  [[nodiscard]] bool must_refuse() const { return refusal && !refusal->is_optional(); }
};

/// Throws Unspecified, or an InputError if a result is past the limits.
Expectation evaluate(const Program& program, const Conventions& conventions);
Expectation evaluate(const Program& program, const Conventions& conventions, Interceptor inside);

/// The same program for a backend without autograd: each gradient computed by forward steps.
/// Throws Unsupported if that takes one of the ops that are `lacking`.
Program compose(const Program& program, const Conventions& conventions, OpSet lacking = {});

}  // namespace tensorcheck
