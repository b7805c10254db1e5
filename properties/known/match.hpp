// Whether known faults explain a failure.
#pragma once

#include "properties/blame/failure.hpp"

namespace tensorcheck {

/// The known faults that explain the failure. Every wrong element needs one, so that no fault can
/// hide another. `by_element` has the value tags of each wrong element, or one set for them all.
KnownCause known_cause_of(const Failure& failure, std::span<const TagSet> by_element,
                          const Declaration& backend);

/// Whether a known fault might have damaged memory at one of the steps, though nothing crashed.
bool risks_known_crash(const Trial& trial, const Declaration& backend);

/// The first step that matches a known hang, if any does.
std::optional<std::size_t> step_of_known_hang(const Trial& trial, const Declaration& backend);

/// Throws an InputError if `mistakes` in one of its matches has an unknown id.
void check_mistakes(const KnownFault& fault);

}  // namespace tensorcheck
