// What a build gave for a case, in little enough that a baseline can hold it.
#pragma once

#include "properties/blame/failure.hpp"

namespace tensorcheck {

/// A refusal's words and a crash's signal are no part of it: they differ between two builds of one
/// source, by paths and addresses.
struct Symptom {
  std::optional<Mismatch> kind;  ///< None if the case passed.
  /// The errors of all wrong elements, weighted by their positions and added up.
  double error = 0;
  double rounding = 0;  ///< How far other roundings of the same wrong result could move that.

  [[nodiscard]] bool is_like(const Symptom& other) const {
    return kind == other.kind && std::abs(error - other.error) <= rounding + other.rounding;
  }
};

Symptom symptom_of(const Failure& failure);

/// Such as "the jvp of where: gradient".
std::string fault_name(const Failure::Signature& signature);

}  // namespace tensorcheck
