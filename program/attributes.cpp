#include "program/attributes.hpp"

#include <fmt/format.h>

#include <cmath>

#include <tensorcheck/limits.hpp>
#include <tensorcheck/listing.hpp>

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
  const Index tensors = std::ranges::count(step.at, Subscript::Type::tensor, &Subscript::type);
  if (tensors != std::ssize(step.args) - (is_write(step) ? 2 : 1))
    throw InputError("its key needs a tensor for each of its index tensors");
}

void check_counts(std::string_view key, const std::vector<Index>& counts, Index for_each_axis) {
  if (std::ssize(counts) > for_each_axis * limits::rank)
    throw InputError(fmt::format("'{}' is past the limit of {} axes", key, limits::rank));
  for (const Index count : counts) {
    if (count >= 0 && count <= limits::tensor_elements) continue;
    throw InputError(fmt::format("'{}' takes numbers from 0 to {}, not {}", key,
                                 limits::tensor_elements, count));
  }
}

void read_widths(const Field& field, Step& step) {
  for (const Field& pair : field.items()) {
    if (!pair.json().is_array() || pair.json().size() != 2) pair.fail("expected [before, after]");
    std::ranges::copy(pair.integers(), std::back_inserter(step.widths));
  }
}

Json write_widths(const Step& step) {
  Json json = Json::array();
  for (std::size_t i = 0; i + 1 < step.widths.size(); i += 2)
    json.push_back({step.widths[i], step.widths[i + 1]});
  return json;
}

void check_not_negative(std::string_view key, double number) {
  if (!std::isfinite(number) || number < 0)
    throw InputError(fmt::format("'{}' must be finite and not negative, not {}", key, number));
}

template <auto Member>
bool is_usual(const Step& step) {
  return step.*Member == Step().*Member;
}

/// A number or a flag that is left out where it has its default.
template <auto Member, const std::string_view& Key>
AttributeForm optional_form(void (*check)(const Step&) = [](const Step&) {}) {
  return {.key = Key,
          .required = false,
          .read = [](const Field& field, Step& step) { field.read_into(step.*Member); },
          .write =
              [](const Step& step) { return is_usual<Member>(step) ? Json() : Json(step.*Member); },
          .print =
              [](const Step& step) {
                return is_usual<Member>(step) ? "" : fmt::format("{}={}", Key, step.*Member);
              },
          .check = check};
}

constexpr std::string_view k_key = "k", correction_key = "correction", epsilon_key = "epsilon",
                           ignore_key = "ignore_index", causal_key = "causal", wrt_key = "wrt",
                           out_axis_key = "out_axis";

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

constexpr AttributeForm reduced_axis_form{
    .key = "axis",
    .required = false,
    .read = [](const Field& field, Step& step) { step.axes = {field.integer()}; },
    .write = [](const Step& step) { return step.axes ? Json(step.axes->at(0)) : Json(); },
    .print =
        [](const Step& step) { return step.axes ? fmt::format("axis={}", step.axes->at(0)) : ""; },
    .check =
        [](const Step& step) {
          if (step.axes && step.axes->size() != 1) throw InputError("takes one axis, or none");
        }};

constexpr AttributeForm shift_form{
    .key = "shift",
    .read = [](const Field& field, Step& step) { step.shift = field.integer(); },
    .write = [](const Step& step) { return Json(step.shift); },
    .print = [](const Step& step) { return fmt::format("shift={}", step.shift); }};

constexpr AttributeForm repetitions_form{
    .key = "repetitions",
    .read = [](const Field& field, Step& step) { step.repetitions = field.integers(); },
    .write = [](const Step& step) { return Json(step.repetitions); },
    .print = [](const Step& step) { return format_list(step.repetitions); },
    .check = [](const Step& step) { check_counts("repetitions", step.repetitions, 1); }};

constexpr AttributeForm widths_form{
    .key = "widths",
    .read = read_widths,
    .write = write_widths,
    .print = [](const Step& step) { return compact_json(write_widths(step)); },
    .check = [](const Step& step) { check_counts("widths", step.widths, 2); }};

void read_in_axes(const Field& field, Step& step) {
  for (const Field& each : field.items())
    step.in_axes.push_back(each.json().is_null() ? std::nullopt : std::optional(each.integer()));
}

Json write_in_axes(const Step& step) {
  Json json = Json::array();
  for (const std::optional<Index> axis : step.in_axes) json.push_back(axis ? Json(*axis) : Json());
  return json;
}

void check_in_axes(const Step& step) {
  if (step.in_axes.size() != step.args.size()) {
    throw InputError(fmt::format("'in_axes' needs an axis or null for each of {} arguments, not {}",
                                 step.args.size(), step.in_axes.size()));
  }
  if (std::ranges::none_of(step.in_axes, &std::optional<Index>::has_value))
    throw InputError("'in_axes' must map at least one argument");
}

void check_wrt(const Step& step) {
  if (const Index last = std::ssize(step.args) - 2; step.wrt < 0 || step.wrt > last)
    throw InputError(fmt::format("'wrt' takes a position from 0 to {}, not {}", last, step.wrt));
}

constexpr AttributeForm in_axes_form{
    .key = "in_axes",
    .read = read_in_axes,
    .write = write_in_axes,
    .print = [](const Step& step) { return "in_axes=" + compact_json(write_in_axes(step)); },
    .check = check_in_axes};

constexpr AttributeForm reduction_form{
    .key = "reduction",
    .required = false,
    .read = [](const Field& field,
               Step& step) { step.reduction = field.choice<Reduce>("reduction"); },
    .write = [](const Step& step) { return Json(name_of(step.reduction)); },
    .print = [](const Step& step) { return fmt::format("reduction={}", name_of(step.reduction)); }};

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
    case Attribute::flipped_axes:
    case Attribute::reduced_axes: return axes_form(false, [](const Step&) {});
    case Attribute::keepdims: return keepdims_form;
    case Attribute::permutation:
      return axes_form(true, [](const Step& step) {
        if (!step.axes) throw InputError("needs 'axes'");
      });
    case Attribute::lane_axis:
    case Attribute::joined_axis:
    case Attribute::taken_axis:
    case Attribute::paired_axis:
    case Attribute::new_axis:
    case Attribute::unit_axis: return axis_form;
    case Attribute::broadcast_shape:
      return shape_form([](const Step& step) { check_shape(step.shape); });
    case Attribute::regrouped_shape: return shape_form(check_regrouped_shape);
    case Attribute::key:
    case Attribute::subscripts: return subscripts_form;
    case Attribute::dtype: return dtype_form;
    case Attribute::reduced_axis: return reduced_axis_form;
    case Attribute::shift: return shift_form;
    case Attribute::diagonal: return optional_form<&Step::k, k_key>();
    case Attribute::repetitions: return repetitions_form;
    case Attribute::widths: return widths_form;
    case Attribute::correction:
      return optional_form<&Step::correction, correction_key>(
          [](const Step& step) { check_not_negative(correction_key, step.correction); });
    case Attribute::epsilon:
      return optional_form<&Step::epsilon, epsilon_key>(
          [](const Step& step) { check_not_negative(epsilon_key, step.epsilon); });
    case Attribute::reduction: return reduction_form;
    case Attribute::ignore_index: return optional_form<&Step::ignore_index, ignore_key>();
    case Attribute::causal: return optional_form<&Step::causal, causal_key>();
    case Attribute::wrt: return optional_form<&Step::wrt, wrt_key>(check_wrt);
    case Attribute::in_axes: return in_axes_form;
    case Attribute::out_axis: return optional_form<&Step::out_axis, out_axis_key>();
  }
  throw std::logic_error("an attribute is of no kind");
}

}  // namespace tensorcheck
