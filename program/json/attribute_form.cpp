#include <fmt/format.h>

#include "program/json/forms.hpp"

namespace tensorcheck {
namespace {

Subscript subscript_from(const Field& field) {
  if (field.json().is_number()) return Subscript::at(field.integer());
  if (field.json().is_object()) return Subscript::tensor();  // The step's reader finds which.
  if (field.json() == "newaxis") return Subscript::new_axis();
  if (field.json() == "...") return Subscript::ellipsis();
  if (!field.json().is_array() || field.json().size() < 2 || field.json().size() > 3) {
    field.fail(R"(expected an integer, [start, stop, step], "newaxis", "..." or {"tensor": NAME})");
  }
  std::array<std::optional<Index>, 3> parts;
  std::ranges::transform(field.items(), parts.begin(), [](const Field& part) {
    return part.json().is_null() ? std::nullopt : std::optional(part.integer());
  });
  return Subscript::slice(parts[0], parts[1], parts[2]);
}

Json subscript_json(const Subscript& subscript) {
  const auto bound = [](std::optional<Index> value) { return value ? Json(*value) : Json(); };
  switch (subscript.type) {
    case Subscript::Type::integer: return subscript.position;
    case Subscript::Type::new_axis: return "newaxis";
    case Subscript::Type::ellipsis: return "...";
    case Subscript::Type::tensor: return Json::object();
    case Subscript::Type::slice: break;
  }
  return Json::array({bound(subscript.start), bound(subscript.stop), bound(subscript.step)});
}

/// Several numbers for each axis come as a list for each axis.
List list_from(const Field& field, const Attribute& attribute) {
  const Index per_axis = attribute.form.per_axis;
  if (per_axis <= 1 && attribute.role != Role::of_function) return field.integers();
  List list;
  for (const Field& item : field.items()) {
    if (per_axis <= 1) {
      list.push_back(item.json().is_null() ? Attribute::null : item.integer());
    } else if (item.json().is_array() && std::ssize(item.json()) == per_axis) {
      std::ranges::copy(item.integers(), std::back_inserter(list));
    } else {
      item.fail(fmt::format("expected a list of {} numbers for each axis", per_axis));
    }
  }
  return list;
}

Json list_json(const List& list, const Attribute& attribute) {
  const Index per_axis = attribute.form.per_axis;
  Json json = Json::array();
  for (Index i = 0; const Index each : list) {
    if (per_axis > 1 && i++ % per_axis == 0) json.push_back(Json::array());
    const bool is_null = each == Attribute::null && attribute.role == Role::of_function;
    (per_axis > 1 ? json.back() : json).push_back(is_null ? Json() : Json(each));
  }
  return json;
}

Index choice_from(const Field& field, const Attribute& attribute) {
  if (attribute.role == Role::dtype) return static_cast<Index>(field.dtype());
  const std::string name = field.text();
  const auto found = std::ranges::find(attribute.choices, name);
  if (found == attribute.choices.end())
    field.locate([&] { throw_unknown_name(attribute.key, name, attribute.choices); });
  return found - attribute.choices.begin();
}

}  // namespace

AttributeValue attribute_from(const Field& field, const Attribute& attribute) {
  switch (attribute.type) {
    case Attribute::Type::flag: return field.boolean();
    case Attribute::Type::integer: return field.integer();
    case Attribute::Type::number: return static_cast<double>(field.number());
    case Attribute::Type::choice: return choice_from(field, attribute);
    case Attribute::Type::list: return list_from(field, attribute);
    case Attribute::Type::text: return field.text();
    case Attribute::Type::subscripts: break;
  }
  std::vector<Subscript> at;
  std::ranges::transform(field.items(), std::back_inserter(at), subscript_from);
  return at;
}

Json json_of(const AttributeValue& value, const Attribute& attribute) {
  switch (attribute.type) {
    case Attribute::Type::flag: return std::get<bool>(value);
    case Attribute::Type::integer: return std::get<Index>(value);
    case Attribute::Type::number: {
      const double number = std::get<double>(value);
      return std::isinf(number) ? value_json(DType::float64, number, Reader::person) : Json(number);
    }
    case Attribute::Type::text: return std::get<std::string>(value);
    case Attribute::Type::choice: return attribute.choices.at(std::get<Index>(value));
    case Attribute::Type::list: return list_json(std::get<List>(value), attribute);
    case Attribute::Type::subscripts: break;
  }
  Json json = Json::array();
  for (const Subscript& each : std::get<std::vector<Subscript>>(value))
    json.push_back(subscript_json(each));
  return json;
}

}  // namespace tensorcheck
