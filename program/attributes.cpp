#include "program/attributes.hpp"

#include <fmt/format.h>

#include <tensorcheck/listing.hpp>

namespace tensorcheck {
namespace {

Subscript subscript_from(const Field& field) {
  if (field.json().is_number()) return Subscript::at(field.integer());
  if (field.json() == "newaxis") return Subscript::new_axis();
  if (field.json() == "...") return Subscript::ellipsis();
  if (!field.json().is_array() || field.json().size() < 2 || field.json().size() > 3) {
    field.fail(R"(expected an integer, [start, stop, step], "newaxis" or "...")");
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
    case Subscript::Type::slice: break;
  }
  return Json::array({bound(subscript.start), bound(subscript.stop), bound(subscript.step)});
}

void read_subscripts(const Field& field, Step& step) {
  std::ranges::transform(field.items(), std::back_inserter(step.at), subscript_from);
}

Json write_subscripts(const Step& step) {
  Json json = Json::array();
  for (const Subscript& subscript : step.at) json.push_back(subscript_json(subscript));
  return json;
}

void check_subscripts(const Step& step) {
  if (std::ranges::count(step.at, Subscript::Type::ellipsis, &Subscript::type) > 1)
    throw InputError("an index takes one '...' at most");
  if (std::ranges::any_of(step.at, [](const Subscript& each) { return each.step == 0; }))
    throw InputError("a slice's step cannot be 0");
}

void check_regrouped_shape(const Step& step) {
  Shape known = step.shape;
  if (std::ranges::count(known, -1) == 1) std::erase(known, -1);
  check_shape(known);
}

AttributeForm axes_form(bool required, void (*check)(const Step&)) {
  return {
      .key = "axes",
      .required = required,
      .read = [](const Field& field, Step& step) { step.axes = field.integers(); },
      .write = [](const Step& step) { return step.axes ? Json(*step.axes) : Json(); },
      .print = [](const Step& step) { return step.axes ? "axes=" + format_list(*step.axes) : ""; },
      .check = check};
}

AttributeForm shape_form(void (*check)(const Step&)) {
  return {.key = "shape",
          .read = [](const Field& field, Step& step) { step.shape = field.integers(); },
          .write = [](const Step& step) { return Json(step.shape); },
          .print = [](const Step& step) { return format_list(step.shape); },
          .check = check};
}

constexpr AttributeForm axis_form{
    .key = "axis",
    .read = [](const Field& field, Step& step) { step.axis = field.integer(); },
    .write = [](const Step& step) { return Json(step.axis); },
    .print = [](const Step& step) { return fmt::format("axis={}", step.axis); }};

constexpr AttributeForm keepdims_form{
    .key = "keepdims",
    .required = false,
    .read = [](const Field& field, Step& step) { step.keepdims = field.boolean(); },
    .write = [](const Step& step) { return step.keepdims ? Json(true) : Json(); },
    .print = [](const Step& step) { return std::string(step.keepdims ? "keepdims" : ""); }};

constexpr AttributeForm subscripts_form{
    .key = "at",
    .read = read_subscripts,
    .write = write_subscripts,
    .print = [](const Step& step) { return format_subscripts(step.at); },
    .check = check_subscripts};

constexpr AttributeForm dtype_form{
    .key = "dtype",
    .read = [](const Field& field, Step& step) { step.dtype = field.dtype(); },
    .write = [](const Step& step) { return Json(name_of(step.dtype)); },
    .print = [](const Step& step) { return std::string(name_of(step.dtype)); }};

}  // namespace

AttributeForm form_of(Attribute attribute) {
  switch (attribute) {
    case Attribute::reduced_axes: return axes_form(false, [](const Step&) {});
    case Attribute::keepdims: return keepdims_form;
    case Attribute::permutation:
      return axes_form(true, [](const Step& step) {
        if (!step.axes) throw InputError("needs 'axes'");
      });
    case Attribute::lane_axis:
    case Attribute::joined_axis:
    case Attribute::new_axis:
    case Attribute::unit_axis: return axis_form;
    case Attribute::broadcast_shape:
      return shape_form([](const Step& step) { check_shape(step.shape); });
    case Attribute::regrouped_shape: return shape_form(check_regrouped_shape);
    case Attribute::subscripts: return subscripts_form;
    case Attribute::dtype: return dtype_form;
  }
  throw std::logic_error("an attribute is of no kind");
}

}  // namespace tensorcheck
