#include "program/json/field.hpp"

#include <fmt/format.h>

namespace tensorcheck {
namespace {

/// False if the list is ragged or holds something else than numbers.
bool collect(const Json& json, std::span<const Index> extents, std::vector<Real>& numbers) {
  if (extents.empty()) {
    const auto number = number_in(json);
    if (number) numbers.push_back(*number);
    return number.has_value();
  }
  return json.is_array() && std::ssize(json) == extents.front() &&
         std::ranges::all_of(
             json, [&](const Json& item) { return collect(item, extents.subspan(1), numbers); });
}

}  // namespace

std::optional<Real> number_in(const Json& json) {
  if (json.is_number_unsigned()) return json.get<std::uint64_t>();
  // The parser makes an integer signed only for its minus sign, so a signed zero was `-0`.
  if (json.is_number_integer()) return json == 0 ? -0.0L : json.get<std::int64_t>();
  if (json.is_number_float()) return json.get<double>();
  if (json.is_boolean()) return json.get<bool>() ? 1 : 0;
  if (!json.is_string()) return std::nullopt;
  const auto& word = json.get_ref<const std::string&>();
  if (word == "nan" || word == "NaN" || word == "-nan") return not_a_number;
  if (word == "inf" || word == "Infinity" || word == "+Inf") return infinity;
  if (word == "-inf" || word == "-Infinity" || word == "-Inf") return -infinity;
  return std::nullopt;
}

void Field::fail(std::string_view cause) const {
  throw InputError(path_.empty() ? std::string(cause) : fmt::format("{}: {}", path_, cause));
}

void Field::expect(bool condition, std::string_view wanted) const {
  if (!condition)
    fail(fmt::format("expected {}, found {}", wanted, compact_json(*json_).substr(0, 60)));
}

Field Field::child(const Json& json, std::string_view key) const {
  return Field(json, fmt::format("{}{}{}", path_, path_.empty() ? "" : ".", key));
}

void Field::allow_keys(const std::vector<std::string_view>& keys) const {
  expect(json_->is_object(), "an object");
  for (const auto& entry : json_->items()) {
    if (std::ranges::find(keys, entry.key()) != keys.end()) continue;
    locate([&] { throw_unknown_name("key", entry.key(), keys); });
  }
}

std::optional<Field> Field::find(std::string_view key) const {
  expect(json_->is_object(), "an object");
  const auto found = json_->find(std::string(key));
  if (found == json_->end() || found->is_null()) return std::nullopt;
  return child(*found, key);
}

Field Field::operator[](std::string_view key) const {
  auto found = find(key);
  if (!found) fail(fmt::format("the key '{}' is missing", key));
  return *std::move(found);
}

std::vector<std::pair<std::string, Field>> Field::entries() const {
  expect(json_->is_object(), "an object");
  std::vector<std::pair<std::string, Field>> result;
  for (const auto& entry : json_->items())
    result.emplace_back(entry.key(), child(entry.value(), entry.key()));
  return result;
}

std::vector<Field> Field::items() const {
  expect(json_->is_array(), "a list");
  std::vector<Field> result;
  for (const Json& item : *json_)
    result.emplace_back(item, fmt::format("{}[{}]", path_, result.size()));
  return result;
}

std::string Field::text() const {
  expect(json_->is_string(), "a string");
  return json_->get<std::string>();
}

std::string Field::spelling() const { return json_->is_string() ? text() : compact_json(*json_); }

Expression Field::expression() const {
  return locate([&] { return Expression(spelling()); });
}

bool Field::boolean() const {
  const Real value = number_in(*json_).value_or(-1);
  expect(value == 0 || value == 1, "true or false");
  return value == 1;
}

Index Field::integer() const {
  const Real value = number_in(*json_).value_or(not_a_number);
  expect(json_->is_number() && holds(DType::int64, value), "an integer");
  return static_cast<Index>(value);
}

Real Field::number() const {
  const auto value = number_in(*json_);
  expect(value.has_value(), "a number");
  return value.value_or(0);
}

std::vector<Index> Field::integers() const {
  if (json_->is_number()) return {integer()};
  std::vector<Index> result;
  for (const Field& item : items()) result.push_back(item.integer());
  return result;
}

DType Field::dtype() const {
  const std::string name = text();
  return locate([&] { return parse_dtype(name); });
}

Op Field::op() const {
  const std::string name = text();
  return locate([&] { return op_named(name); });
}

OpSet Field::ops() const {
  OpSet set;
  for (const Field& item : items()) set.insert(item.op());
  return set;
}

std::pair<std::vector<Real>, Shape> Field::nested_numbers() const {
  Shape extents;
  for (const Json* level = json_; level->is_array(); level = &level->front()) {
    extents.push_back(std::ssize(*level));
    if (level->empty()) break;
  }
  std::vector<Real> numbers;
  if (collect(*json_, extents, numbers)) return {std::move(numbers), extents};
  // Reads the list again, element by element, to find where the mistake is.
  if (extents.empty()) expect(false, "a number, or a list of numbers");
  for (const Field& item : items()) static_cast<void>(item.nested_numbers());
  fail("the nested lists are not all of one length");
}

void Field::read(std::string_view key, std::string& value) const {
  if (const auto field = find(key)) value = field->text();
}
void Field::read(std::string_view key, bool& value) const {
  if (const auto field = find(key)) value = field->boolean();
}
void Field::read(std::string_view key, Index& value) const {
  if (const auto field = find(key)) value = field->integer();
}
void Field::read(std::string_view key, double& value) const {
  if (const auto field = find(key)) value = static_cast<double>(field->number());
}
void Field::read(std::string_view key, DType& value) const {
  if (const auto field = find(key)) value = field->dtype();
}

void Field::check_format(std::string_view what, int newest) const {
  const Field field = (*this)["format"];
  const Index format = field.integer();
  if (format < 1) field.fail("formats count from 1");
  if (format > newest) {
    fail(fmt::format(
        "this is {} format {}, and this tensorcheck reads up to format {}; use a newer release",
        what, format, newest));
  }
}

}  // namespace tensorcheck
