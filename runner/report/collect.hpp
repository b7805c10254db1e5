// Turns the results of a search into the parts of a report.
#pragma once

#include "properties/search/investigate.hpp"
#include "runner/report/report.hpp"

namespace tensorcheck {

/// Cases from files count as these properties: those of an output folder, which are tried first,
/// and those of known faults that fail in a new way.
inline constexpr std::string_view saved_property = "saved/earlier-failures";
inline constexpr std::string_view own_case_property = "saved/known-faults";

inline bool is_saved(std::string_view property) {
  return property == saved_property || property == own_case_property;
}

/// Fills in everything but where the failure was found and saved.
FaultReport report_of(const Failure& failure, const std::string& backend,
                      const Diagnosis& diagnosis = {});

BackendReport report_of(const Declaration& declaration, const SearchResult& searched,
                        const std::vector<const Property*>& properties);

}  // namespace tensorcheck
