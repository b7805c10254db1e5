#include "adapters/protocol/raw_values.hpp"

#include <cmath>
#include <cstring>

#include "program/json/forms.hpp"

namespace tensorcheck::protocol {
namespace {

constexpr std::size_t least_raw_count = 4;
constexpr Index value_bytes = 8;

/// JSON spells the other values as strings, and a worker gets them so in either form.
bool goes_raw(const Array& array) {
  return array.values.size() >= least_raw_count &&
         std::ranges::all_of(array.values, [](Real value) { return std::isfinite(value); });
}

template <class Number>
void append_as(std::span<const Real> values, std::string& bytes) {
  const std::size_t start = bytes.size();
  bytes.resize(start + (values.size() * value_bytes));
  for (char* next = &bytes[start]; const Real value : values) {
    const auto number = static_cast<Number>(value);
    std::memcpy(next, &number, value_bytes);
    next += value_bytes;
  }
}

/// Converts to a Real from any address.
template <class Number>
struct [[gnu::packed, gnu::may_alias]] Unaligned {
  Number number;
  operator Real() const { return static_cast<Real>(number); }
};

template <class Number>
std::vector<Real> read_as(std::string_view bytes) {
  const auto* first = reinterpret_cast<const Unaligned<Number>*>(bytes.data());
  return {first, first + (bytes.size() / value_bytes)};
}

}  // namespace

void append_raw_values(std::span<const Real> values, bool are_floats, std::string& bytes) {
  are_floats ? append_as<double>(values, bytes) : append_as<std::int64_t>(values, bytes);
}

std::vector<Real> raw_values(std::string_view bytes, bool are_floats) {
  return are_floats ? read_as<double>(bytes) : read_as<std::int64_t>(bytes);
}

std::map<std::string, Json> extract_raw_values(Program& program, std::string& bytes) {
  std::map<std::string, Json> places;
  for (Input& input : program.inputs) {
    Array& data = input.data;
    if (!goes_raw(data)) continue;
    places[program.name(input.id)] = {{"offset", bytes.size()}, {"count", data.values.size()}};
    append_raw_values(data.values, is_float(data.dtype), bytes);
    data.values.clear();
  }
  return places;
}

std::vector<Real> raw_values_from(const Field& place, DType dtype, std::string_view bytes) {
  const Index offset = place["offset"].integer(), count = place["count"].integer();
  const bool inside = offset >= 0 && offset <= std::ssize(bytes) && count >= 0 &&
                      count <= (std::ssize(bytes) - offset) / value_bytes;
  if (!inside) place.fail("these values lie outside the bytes that follow the JSON");
  return raw_values(bytes.substr(offset, count * value_bytes), is_float(dtype));
}

}  // namespace tensorcheck::protocol
