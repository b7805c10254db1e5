// Names the mistakes of a training loop that has failed a case, in words for its author.
#pragma once

#include <tensorcheck/adapter.hpp>

namespace tensorcheck::training {

struct Diagnosis {
  std::vector<std::string> mistakes;  ///< Their ids. Empty if nothing matches.
  std::vector<std::string> text;      ///< Lines for the user.
};

/// `observed` is what the loop gave for `failing`. It runs the loop on further cases.
Diagnosis diagnose(Adapter& loop, const Training& failing, const Observation& observed);

}  // namespace tensorcheck::training
