// The declaration under which a failure would be no fault, if the library's docs promise it.
#pragma once

#include "properties/search/result.hpp"

namespace tensorcheck {

/// A convention, or else a part of a domain.
struct Settlement {
  std::string convention;  ///< Such as `remainder_sign` or `max.special_values`.
  std::string value;
  std::string only_if;  ///< For the op of the failure.
};

/// For a shrunk failure. Of several, it gives the one that settles most of the search's like
/// failures.
std::optional<Settlement> settlement_of(const Failure& failure, const SearchResult& searched,
                                        const Declaration& backend);

}  // namespace tensorcheck
