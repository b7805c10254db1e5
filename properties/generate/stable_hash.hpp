#pragma once

#include <cstdint>
#include <string_view>

namespace tensorcheck {

/// FNV-1a, since `std::hash` differs between standard libraries.
constexpr std::uint64_t stable_hash(std::string_view text) {
  std::uint64_t hash = 0xcbf29ce484222325U;
  for (const unsigned char letter : text) hash = (hash ^ letter) * 0x100000001b3U;
  return hash;
}

}  // namespace tensorcheck
