// What a fault might make of a step's result. Each guess is a match with no op, kind or tag.
#pragma once

#include "properties/blame/examiner.hpp"

namespace tensorcheck {

/// The guesses that predict the result, or nearly. Their constants come from the failures.
std::vector<FaultMatch> precise_guesses(std::span<const Failure> failures);

/// The guesses that only bound the result, the narrowest first. The last predicts nothing.
std::vector<FaultMatch> broad_guesses();

/// Whether the match is one of those, and not the last.
bool is_a_bound(const FaultMatch& match);

/// Guesses at `when`, as lists of alternatives. Few cases meet any of these conditions, so it is no
/// accident if a handful of failures all do.
std::vector<std::vector<std::string>> rare_conditions(const Failure& failure);

/// The mistakes that the diagnosis finds in a training loop, if it finds some.
std::optional<FaultMatch> guess_of_mistakes(Examiner& examiner, const Failure& failure);

}  // namespace tensorcheck
