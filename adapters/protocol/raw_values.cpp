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
void append_as(const std::vector<Real>& values, std::string& bytes) {
  std::size_t end = bytes.size();
  bytes.resize(end + (values.size() * value_bytes));
  for (const Real value : values) {
    const auto number = static_cast<Number>(value);
    std::memcpy(&bytes[end], &number, value_bytes);
    end += value_bytes;
  }
}

template <class Number>
std::vector<Real> read_as(std::string_view bytes) {
  std::vector<Real> values(bytes.size() / value_bytes);
  for (std::size_t i = 0; i < values.size(); ++i) {
    Number number{};
    std::memcpy(&number, &bytes[i * value_bytes], value_bytes);
    values[i] = static_cast<Real>(number);
  }
  return values;
}

}  // namespace

std::map<std::string, Json> extract_raw_values(Program& program, std::string& bytes) {
  std::map<std::string, Json> places;
  for (Input& input : program.inputs) {
    Array& data = input.data;
    if (!goes_raw(data)) continue;
    places[program.name(input.id)] = {{"offset", bytes.size()}, {"count", data.values.size()}};
    (is_float(data.dtype) ? append_as<double> : append_as<std::int64_t>)(data.values, bytes);
    data.values.clear();
  }
  return places;
}

std::vector<Real> raw_values_from(const Field& place, DType dtype, std::string_view bytes) {
  const Index offset = place["offset"].integer(), count = place["count"].integer();
  const bool inside = offset >= 0 && offset <= std::ssize(bytes) && count >= 0 &&
                      count <= (std::ssize(bytes) - offset) / value_bytes;
  if (!inside) place.fail("these values lie outside the bytes that follow the JSON");
  bytes = bytes.substr(offset, count * value_bytes);
  return is_float(dtype) ? read_as<double>(bytes) : read_as<std::int64_t>(bytes);
}

}  // namespace tensorcheck::protocol
