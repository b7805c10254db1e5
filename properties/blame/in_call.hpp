// Naming a failure of a compiled function, and matching it with what is known of its steps.
#pragma once

#include "properties/blame/failure.hpp"

namespace tensorcheck {

/// The failure, with a step of the function of its call at `position` as the one inside.
Failure at_step_of_call(Failure failure, std::size_t position, std::size_t step);

/// What `blame` does for such a failure. If a known fault of another step of a compiled function
/// explains it, that step is blamed: no run of the compiler is spent on a known fault.
Failure blame_in_call(Failure failure, const Declaration& backend);

/// Of a step that stood in a compiled function, in the case that known faults are matched with.
bool was_compiled(const Step& step);

}  // namespace tensorcheck
