// Where a known fault strikes: the keys `ops`, `tags`, `without` and `when` of a match.
#pragma once

#include <functional>

#include "properties/judge/facts.hpp"

namespace tensorcheck {

/// A step, or a whole training case, that a match may be about.
struct FaultSite {
  std::string_view op;
  /// A function, since tags are slow to compute and most matches are about another op.
  std::function<TagSet()> tags;
  /// Whether `when` holds. By default that is left to the caller.
  std::function<bool(const Expression&)> satisfies = [](const Expression&) { return true; };
  /// For a step in the function of a transform or of a compiled call, when another step is blamed.
  /// A match must then name its op, and need not have the tag of the transform or the compiler.
  bool is_in_function = false;
};

bool matches(const FaultMatch& match, const FaultSite& site);

/// Whether `ops` has this very name, and not just "*".
bool names_op(const FaultMatch& match, std::string_view op);

/// The first known fault of the backend's version that has such a match. Null if there is none.
template <class Predicate>
const KnownFault* find_known_fault(const Declaration& backend, Predicate is_wanted) {
  for (const KnownFault& fault : backend.known_faults) {
    if (std::ranges::any_of(fault.matches, is_wanted) &&
        fault.applies_to(backend.name, backend.version))
      return &fault;
  }
  return nullptr;
}

}  // namespace tensorcheck
