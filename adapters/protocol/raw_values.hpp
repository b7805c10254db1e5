// Long lists of numbers as bytes, after a message's JSON and a zero byte: 8 for each value.
#pragma once

#include <tensorcheck/program.hpp>

#include "program/json/field.hpp"

namespace tensorcheck::protocol {

// Each value takes 8 bytes: a double, or an int64.
void append_raw_values(std::span<const Real> values, bool are_floats, std::string& bytes);
std::vector<Real> raw_values(std::string_view bytes, bool are_floats);

/// Empties the long inputs and appends their values to `bytes`. Gives, by the name of each such
/// input, the JSON that stands for its values.
std::map<std::string, Json> extract_raw_values(Program& program, std::string& bytes);

/// The values that `{"offset": 0, "count": 100}` stands for.
std::vector<Real> raw_values_from(const Field& place, DType dtype, std::string_view bytes);

}  // namespace tensorcheck::protocol
