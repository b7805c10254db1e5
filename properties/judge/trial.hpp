// A case in the form that one backend can run, with what it should then show.
#pragma once

#include <tensorcheck/adapter.hpp>
#include <tensorcheck/evaluate.hpp>

#include "reference/ops/sets.hpp"

namespace tensorcheck {

using Tensors = std::deque<Tensor>;

inline bool must_refuse(const Program& program, const Step& step, const Expectation& expected) {
  return expected.must_refuse() && &step == &program.steps[expected.refusal->step];
}

struct Trial {
  Case content;
  Expectation expected;
  TagSet origin;  ///< The tags of the training case or the gradients that this program stands for.
};

/// Calls that the backend does not declare are inlined. Gradients are composed for a backend
/// without autograd. A training case is lowered to a program, or sent whole, or both, as far as the
/// backend can take it. Throws Unspecified, or Unsupported.
std::vector<Trial> trials_for(Case content, const Declaration& backend);

/// The same for a program whose expectation is already at hand.
Trial trial_for(Program program, Expectation expected, const Declaration& backend);

/// Exactly this case, neither inlined, composed nor lowered. Throws as above.
Trial trial_as_is(Case content, const Declaration& backend);

/// Nothing if the case is unspecified, unsupported or past a limit.
std::optional<Trial> trial_if_valid(Case content, const Declaration& backend);

/// Whether the backend compiles some of the case.
bool is_compiled(const Case& content, const Capabilities& can);

/// With the steps of each plain function in the place of its calls.
Program with_calls_inlined(Program program);

}  // namespace tensorcheck
