#include "program/attribute.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>

#include <tensorcheck/error.hpp>
#include <tensorcheck/limits.hpp>
#include <tensorcheck/listing.hpp>

#include "program/equation.hpp"
#include "program/schema.hpp"

namespace tensorcheck {
namespace {

using Type = Attribute::Type;
using InAxes = std::vector<std::optional<Index>>;

template <class T>
AttributeValue as_attribute(const T& member) {
  if constexpr (std::is_enum_v<T>) {
    return static_cast<Index>(member);
  } else if constexpr (std::is_same_v<T, std::optional<List>>) {
    return member ? AttributeValue(*member) : AttributeValue();
  } else if constexpr (std::is_same_v<T, InAxes>) {
    List list;
    for (const auto axis : member) list.push_back(axis.value_or(Attribute::null));
    return list;
  } else {
    return member;
  }
}

template <class T>
void store_attribute(T& member, AttributeValue value) {
  if constexpr (std::is_enum_v<T>) {
    member = static_cast<T>(std::get<Index>(value));
  } else if constexpr (std::is_same_v<T, std::optional<List>>) {
    List* list = std::get_if<List>(&value);
    member = list != nullptr ? T(std::move(*list)) : T();
  } else if constexpr (std::is_same_v<T, InAxes>) {
    member.clear();
    for (const Index axis : std::get<List>(value))
      member.push_back(axis == Attribute::null ? std::nullopt : std::optional(axis));
  } else {
    member = std::get<T>(std::move(value));
  }
}

/// Calls `use` with the member of the step that holds the attribute. False if there is none.
bool use_member(const Attribute& attribute, auto& step, auto use) {
  const auto is = [&](std::string_view key, auto& member) {
    if (attribute.key == key) use(member);
    return attribute.key == key;
  };
  switch (attribute.type) {
    case Type::flag: return is("keepdims", step.keepdims) || is("causal", step.causal);
    case Type::integer:
      return is("axis", step.axis) || is("shift", step.shift) || is("k", step.k) ||
             is("ignore_index", step.ignore_index) || is("wrt", step.wrt) ||
             is("out_axis", step.out_axis);
    case Type::number: return is("correction", step.correction) || is("epsilon", step.epsilon);
    case Type::choice: return is("dtype", step.dtype) || is("reduction", step.reduction);
    case Type::list:
      return is("axes", step.axes) || is("shape", step.shape) || is("widths", step.widths) ||
             is("repetitions", step.repetitions) || is("in_axes", step.in_axes);
    case Type::subscripts: return is("at", step.at);
    case Type::text: break;
  }
  return false;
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

void check_number(const Attribute& attribute, double number) {
  const auto has_sample = [&](auto is_so) {
    return std::ranges::any_of(attribute.samples,
                               [&](const auto& each) { return is_so(std::get<double>(each)); });
  };
  const bool has_sign = has_sample([](double each) { return each < 0; });
  const bool has_infinity = has_sample([](double each) { return std::isinf(each); });
  if ((std::isinf(number) ? has_infinity : !std::isnan(number)) && (has_sign || number >= 0))
    return;
  throw InputError(fmt::format("'{}' must be {}{}, not {}", attribute.key,
                               has_infinity ? "a number" : "finite",
                               has_sign ? "" : " and not negative", number));
}

/// Axes are not checked here: for the reference, a wrong one is a step that must be refused.
void check_list(const Attribute& attribute, List list) {
  if (attribute.role == Role::reduced_axis) throw InputError("takes one axis, or none");
  if (attribute.role == Role::regrouped_shape && std::ranges::count(list, -1) == 1)
    std::erase(list, -1);
  if (attribute.role == Role::regrouped_shape || attribute.role == Role::broadcast_shape)
    check_shape(list);
  if (attribute.role != Role::none && attribute.role != Role::repetitions) return;

  const ListForm& form = attribute.form;
  if (form.per_axis == 0 && std::ssize(list) != form.length) {
    throw InputError(
        fmt::format("'{}' takes {} numbers, not {}", attribute.key, form.length, list.size()));
  }
  if (form.per_axis > 0 && std::ssize(list) > form.per_axis * limits::rank)
    throw InputError(fmt::format("'{}' is past the limit of {} axes", attribute.key, limits::rank));
  const Index lowest = form.least < 0 ? -limits::tensor_elements : form.least;
  for (const Index each : list) {
    if (each >= lowest && each <= limits::tensor_elements) continue;
    throw InputError(fmt::format("'{}' takes numbers from {} to {}, not {}", attribute.key, lowest,
                                 limits::tensor_elements, each));
  }
}

std::string list_text(const List& list, Index per_axis) {
  std::vector<std::string> items;
  for (auto next = list.begin(); list.end() - next >= std::max<Index>(per_axis, 1);) {
    if (per_axis > 1) items.push_back(format_list(List(next, next + per_axis)));
    if (per_axis <= 1) items.push_back(*next == Attribute::null ? "null" : std::to_string(*next));
    next += std::max<Index>(per_axis, 1);
  }
  return fmt::format("[{}]", fmt::join(items, ", "));
}

const Attribute& attribute_named(const Step& step, std::string_view key, Type type) {
  for (const Attribute& each : schema_of(inner_op(step)).attributes) {
    if (each.key == key && each.type == type) return each;
  }
  throw InputError(fmt::format("{} has no attribute '{}' of that type", op_name(step), key));
}

template <class T>
T value_named(const Step& step, std::string_view key, Type type) {
  AttributeValue value = attribute_named(step, key, type).get(step);
  if (!std::holds_alternative<T>(value)) throw InputError(fmt::format("the step has no '{}'", key));
  return std::get<T>(std::move(value));
}

}  // namespace

AttributeValue Attribute::get(const Step& step) const {
  if (role == Role::reduced_axis)
    return step.axes && step.axes->size() == 1 ? step.axes->front() : as_attribute(step.axes);
  AttributeValue value;
  if (use_member(*this, step, [&](const auto& member) { value = as_attribute(member); }))
    return value;
  const auto found = step.attributes.find(key);
  return found != step.attributes.end() ? found->second : usual.value_or(value);
}

void Attribute::set(Step& step, AttributeValue value) const {
  if (role == Role::reduced_axis) {
    if (const Index* axis = std::get_if<Index>(&value)) value = List{*axis};
    store_attribute(step.axes, std::move(value));
  } else if (!use_member(*this, step, [&](auto& own) { store_attribute(own, std::move(value)); })) {
    step.attributes.insert_or_assign(std::string(key), value);
  }
}

AttributeValue Attribute::zero() const {
  static const std::array<AttributeValue, 7> by_type{
      false, Index{0}, 0.0, Index{0}, List(), std::vector<Subscript>(), std::string()};
  return by_type[static_cast<std::size_t>(type)];
}

AttributeValue Attribute::plainest(Index rank) const {
  if (usual) return *usual;
  if (type == Type::list) return List((form.per_axis * rank) + form.length, form.least);
  return samples.empty() ? zero() : samples.front();
}

void Attribute::check(const Step& step) const {
  if (type == Type::subscripts) check_subscripts(step);
  AttributeValue value = get(step);
  if (value == AttributeValue() && !usual) throw InputError(fmt::format("needs '{}'", key));
  if (const auto* number = std::get_if<double>(&value)) check_number(*this, *number);
  if (auto* list = std::get_if<List>(&value)) check_list(*this, std::move(*list));
  if (role == Role::equation) parse_equation(std::get<std::string>(value), step.args.size());
}

bool Attribute::is_implied(const AttributeValue& value) const {
  static const Step blank;
  return value == usual && type != Type::choice && use_member(*this, blank, [](const auto&) {});
}

std::string Attribute::print(const Step& step) const {
  const AttributeValue value = get(step);
  if ((value == usual && type != Type::choice) || value == AttributeValue()) return "";
  const std::string prefix = is_positional ? "" : fmt::format("{}=", key);
  switch (type) {
    case Type::flag: return std::get<bool>(value) ? std::string(key) : prefix + "false";
    case Type::integer: return prefix + std::to_string(std::get<Index>(value));
    case Type::number: return fmt::format("{}{}", prefix, std::get<double>(value));
    case Type::choice: return prefix + std::string(choices.at(std::get<Index>(value)));
    case Type::list: return prefix + list_text(std::get<List>(value), form.per_axis);
    case Type::text: return fmt::format("{}\"{}\"", prefix, std::get<std::string>(value));
    case Type::subscripts: break;
  }
  return format_subscripts(step.at);
}

Attribute Attribute::with_role(Role other) const {
  Attribute changed = *this;
  changed.role = other;
  return changed;
}

Attribute Attribute::positional() const {
  Attribute changed = *this;
  changed.is_positional = true;
  return changed;
}

bool Step::flag(std::string_view key) const { return value_named<bool>(*this, key, Type::flag); }
List Step::list(std::string_view key) const { return value_named<List>(*this, key, Type::list); }
std::string Step::text(std::string_view key) const {
  return value_named<std::string>(*this, key, Type::text);
}
Index Step::integer(std::string_view key) const {
  return value_named<Index>(*this, key, Type::integer);
}
double Step::number(std::string_view key) const {
  return value_named<double>(*this, key, Type::number);
}
std::string_view Step::choice(std::string_view key) const {
  return attribute_named(*this, key, Type::choice)
      .choices.at(value_named<Index>(*this, key, Type::choice));
}

namespace attribute {

Attribute flag(std::string_view key, double chance, bool usual) {
  return {.key = key, .type = Type::flag, .usual = usual, .chance = chance};
}

Attribute integer(std::string_view key, std::optional<Index> usual, const List& samples) {
  return {key, Type::integer, Role::none, usual, {samples.begin(), samples.end()}};
}

Attribute number(std::string_view key, double usual, const std::vector<double>& samples) {
  return {key, Type::number, Role::none, usual, {samples.begin(), samples.end()}};
}

Attribute choice(std::string_view key, std::vector<std::string_view> choices) {
  return {.key = key, .type = Type::choice, .usual = Index{0}, .choices = std::move(choices)};
}

Attribute list(std::string_view key, ListForm form) {
  return {.key = key, .type = Type::list, .form = form};
}

Attribute for_each_of(Index axes, std::string_view key, Index least, Index most) {
  Attribute numbers = list(key, {.length = axes, .least = least, .most = most});
  numbers.usual = List(axes, least);
  return numbers;
}

Attribute of(Role role) {
  switch (role) {
    case Role::left_axes: return {"left_axes", Type::list, role};
    case Role::right_axes: return {"right_axes", Type::list, role};
    case Role::equation: return Attribute{"equation", Type::text, role}.positional();
    case Role::position: return {"position", Type::integer, role};
    case Role::groups: return {"groups", Type::integer, role, Index{1}};
    case Role::count: return {"k", Type::integer, role};
    case Role::reduced_axes:
    case Role::flipped_axes: return {"axes", Type::list, role, AttributeValue()};
    case Role::reduced_axis: return {"axis", Type::integer, role, AttributeValue()};
    case Role::permutation: return {"axes", Type::list, role};
    case Role::lane_axis:
    case Role::joined_axis:
    case Role::taken_axis:
    case Role::paired_axis:
    case Role::unit_axis:
    case Role::dropped_axis:
    case Role::new_axis: return {"axis", Type::integer, role};
    case Role::broadcast_shape:
    case Role::regrouped_shape: return Attribute{"shape", Type::list, role}.positional();
    case Role::diagonal: return {"k", Type::integer, role, Index{0}};
    case Role::subscripts:
    case Role::key: return {"at", Type::subscripts, role};
    case Role::dtype: {
      const std::vector choices(names_of<DType>.begin(), names_of<DType>.end());
      return Attribute{.key = "dtype", .type = Type::choice, .role = role, .choices = choices}
          .positional();
    }
    default: throw std::logic_error("this role has no usual attribute");
  }
}

}  // namespace attribute

}  // namespace tensorcheck
