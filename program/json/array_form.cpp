#include <fmt/format.h>

#include <cmath>

#include "program/json/forms.hpp"

namespace tensorcheck {

Array array_from(const Field& field) {
  const Field values = field["values"];
  auto [numbers, nesting] = values.nested_numbers();
  Array array{field["dtype"].dtype(), field["shape"].integers(), std::move(numbers)};
  field["shape"].locate([&] { check_shape(array.shape); });
  for (Real& value : array.values) {
    if (is_float(array.dtype)) {
      value = round_to(array.dtype, value);
    } else if (holds(array.dtype, value)) {
      value += 0;  // An integer has no -0.
    } else {
      values.fail(fmt::format("{} is not a value of {}", format_value(DType::int64, value),
                              name_of(array.dtype)));
    }
  }
  const Index count = element_count(array.shape);
  if (nesting.empty()) array.values.assign(count, Real{array.values.front()});
  if (std::ssize(array.values) != count) {
    values.fail(fmt::format("shape {} takes {} values, and {} are given", format_list(array.shape),
                            count, array.values.size()));
  }
  if (nesting.size() > 1 && count > 0 && nesting != array.shape) {
    values.fail(fmt::format("the lists nest as {}, and the shape is {}", format_list(nesting),
                            format_list(array.shape)));
  }
  return array;
}

Json value_json(DType dtype, Real value, Reader reader) {
  if (!std::isfinite(value)) return format_value(dtype, value);
  if (!is_float(dtype)) return static_cast<std::int64_t>(value);
  if (reader == Reader::program) return static_cast<double>(value);
  return Json::parse(format_value(dtype, value));
}

Json values_json(DType dtype, const std::vector<Real>& values, Reader reader) {
  const auto like_first = [&](Real value) { return identical(value, values.front()); };
  if (reader == Reader::person && values.size() > 4 && std::ranges::all_of(values, like_first)) {
    return value_json(dtype, values.front(), reader);
  }
  Json json = Json::array();
  for (const Real value : values) json.push_back(value_json(dtype, value, reader));
  return json;
}

Json json_of(const Array& array, Reader reader) {
  return {{"dtype", name_of(array.dtype)},
          {"shape", array.shape},
          {"values", values_json(array.dtype, array.values, reader)}};
}

}  // namespace tensorcheck
