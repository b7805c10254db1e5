// What a case may ask for. Past these it is refused before any work is done.
#pragma once

#include <cstdint>

namespace tensorcheck::limits {

inline constexpr std::int64_t file_bytes = 64 << 20;
inline constexpr std::int64_t nesting = 64;
inline constexpr std::int64_t rank = 32;
inline constexpr std::int64_t steps = 10'000;
inline constexpr std::int64_t inputs = 10'000;
inline constexpr std::int64_t tensor_elements = 1 << 24;
/// Over all the tensors of one case, results included.
inline constexpr std::int64_t case_elements = 1 << 25;
/// Micro-batches times epochs.
inline constexpr std::int64_t micro_batches = 1'000;

/// Throws an InputError if the tensors of a case have this many elements, and that is too many.
void check_case_elements(std::int64_t count);

}  // namespace tensorcheck::limits
