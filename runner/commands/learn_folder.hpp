// Known faults for a folder of failing cases, checked on fresh seeds.
#pragma once

#include "adapters/protocol/process.hpp"
#include "properties/known/learner.hpp"
#include "runner/commands/commands.hpp"

namespace tensorcheck {

struct LearntFaults {
  std::vector<KnownFault> faults;
  std::size_t of_the_folder = 0;  ///< The first so many. Only the fresh seeds have met the others.
  std::string remarks;  ///< Whole lines: what was passed over, and how the fresh seeds went.
};

/// `options.file` is the folder. The fresh seeds take at most `time`. Throws an InputError.
LearntFaults learn_folder(const CaseOptions& options, Seconds time);

}  // namespace tensorcheck
