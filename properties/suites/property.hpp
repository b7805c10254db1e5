#pragma once

#include "properties/judge/trial.hpp"

namespace tensorcheck {

class Draft;

struct Property {
  std::string_view name;  ///< `suite/name`
  std::string_view description;
  Index default_cases;
  void (*draw)(Draft&);
  void (*check)(const Declaration&) = nullptr;  ///< Before its first case. It throws an InputError.
  /// A property of the sweep has this many cells, and a case for each in place of `default_cases`.
  Index (*cells)(const Capabilities&) = nullptr;

  [[nodiscard]] std::string_view suite() const { return name.substr(0, name.find('/')); }
};

/// Every property, suite by suite.
const std::vector<Property>& all_properties();

/// The properties with these names or in these suites; all, for none. Throws an InputError.
std::vector<const Property*> select_properties(const std::vector<std::string>& names);

/// All, but for a compiler: the others would only draw again what its own suite does.
std::vector<const Property*> default_properties(const Capabilities& can);

/// One drawn case, in each form in which the backend runs it. For a compiler, each set of values.
using Trials = std::shared_ptr<const std::vector<Trial>>;

/// By restriction of the backend's domain, how many drawn steps it has turned away.
using LeftOut = std::map<std::size_t, Index>;

/// Case `index` of a property. It depends on nothing else than these arguments. Throws Unsupported
/// if the property has no case within the backend's capabilities.
Trials draw_case(const Property& property, const Declaration& backend, std::uint64_t seed,
                 Index index, LeftOut* left_out = nullptr);

/// The property's default number of cases, or fewer for a backend that declares itself slow.
Index default_cases(const Property& property, const Capabilities& can);

/// Its cases when so many are asked of each property. The sweep's are far larger, so it takes its
/// cells once for every 4,000, and at most as many as are asked.
Index cases_when_asked(const Property& property, const Capabilities& can, Index asked);

}  // namespace tensorcheck
