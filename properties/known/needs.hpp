// What a fault needs in order to show, as far as its smallest case tells.
#pragma once

#include "properties/blame/examiner.hpp"

namespace tensorcheck {

/// Conditions for `when`. Either may be empty.
struct Needs {
  std::string values;
  std::string layout;

  [[nodiscard]] bool are_met_by(const Failure& failure, const Declaration& backend) const;
  /// The match, for where they are met.
  [[nodiscard]] FaultMatch confine(FaultMatch match) const;
};

/// What all these failures have. The first is shrunk, so a special value, a far magnitude or a view
/// that is still in it is there because it must be.
Needs needs_of(std::span<const Failure> failures, const Declaration& backend);

FaultMatch with_condition(FaultMatch match, const std::string& condition);

}  // namespace tensorcheck
