#pragma once

#include "properties/blame/examiner.hpp"

namespace tensorcheck {

struct Diagnosis {
  std::vector<std::string> mistakes;  ///< Their names. Empty if nothing matches.
  std::vector<std::string> text;      ///< Lines for the user.
};

/// Names what a training loop does wrong. It is empty for any failure but a wrong value in a whole
/// training case.
Diagnosis diagnose(Examiner& examiner, const Failure& failure);

/// The lines of a paragraph of a diagnosis.
std::vector<std::string> wrapped(std::string_view text, const std::string& indent);

}  // namespace tensorcheck
