// The compact form of programs and observations that the C++ SDK uses in place of JSON. Its name
// must change with its bytes, also with an op's attributes: a worker that declares another gets
// JSON.
#pragma once

#include <tensorcheck/adapter.hpp>

namespace tensorcheck::protocol {

inline constexpr std::string_view binary_encoding = "binary-2";

/// JSON starts with a brace or a space, and this with a zero byte.
inline bool is_binary(std::string_view payload) { return payload.starts_with('\0'); }

std::string to_binary(const Program& program);
std::string to_binary(const Observation& observation);

// Both throw an InputError for a payload that is cut short or makes no sense.
Program program_from_binary(std::string_view payload);
Observation observation_from_binary(std::string_view payload);

}  // namespace tensorcheck::protocol
