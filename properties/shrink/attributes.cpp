#include "properties/shrink/attributes.hpp"

namespace tensorcheck {
namespace {

std::vector<std::optional<Index>> simpler_numbers(std::optional<Index> number) {
  if (!number) return {};
  return {std::nullopt, 0, 1, -1, 2, -2, *number / 2, *number > 0 ? *number - 1 : *number + 1,
          -*number};
}

/// By a whole axis, or by its first position.
void replace_index_tensor(Proposals& p, std::size_t i, Index entry) {
  for (const Subscript& plain : {Subscript::slice(), Subscript::at(0)}) {
    p.vary_step(i, [&](Step& own) {
      const auto from_the_end = std::ranges::count(std::span(own.at).subspan(entry),
                                                   Subscript::Type::tensor, &Subscript::type);
      own.args.erase(own.args.end() - from_the_end);
      own.at[entry] = plain;
    });
  }
}

void simplify_subscripts(Proposals& p, std::size_t i) {
  const std::vector<Subscript>& at = p.program.steps[i].at;
  for (Index k = 0; k < std::ssize(at); ++k) {
    const auto vary = [&](auto change) { p.vary([&](Program& v) { change(v.steps[i].at); }); };
    if (at[k].type == Subscript::Type::tensor) {
      replace_index_tensor(p, i, k);
      continue;
    }
    vary([&](auto& own) { own.erase(own.begin() + k); });
    vary([&](auto& own) { own[k] = Subscript::slice(); });
    if (at[k].type == Subscript::Type::integer) {
      for (const auto position : simpler_numbers(at[k].position))
        vary([&](auto& own) { own[k].position = position.value_or(0); });
    }
    for (const auto part : {&Subscript::start, &Subscript::stop, &Subscript::step}) {
      for (const auto number : simpler_numbers(at[k].*part))
        vary([&](auto& own) { own[k].*part = number; });
    }
    if (at[k].step) vary([&](auto& own) { own[k].start = own[k].stop = std::nullopt; });
  }
}

/// `rank` is that of the operand, for a list of its axes.
std::vector<AttributeValue> simpler_lists(const List& list, const Attribute& attribute,
                                          Index rank) {
  const bool holds_axes = attribute.key == "axes";
  const Index group = std::max<Index>(attribute.form.per_axis, 1);
  std::vector<AttributeValue> lists;
  const auto vary = [&](auto change) { change(std::get<List>(lists.emplace_back(list))); };
  if (holds_axes) vary(std::ranges::sort);
  for (Index k = 0; k < std::ssize(list); ++k) {
    if (k % group == 0 && k + group <= std::ssize(list))
      vary([&](List& own) { own.erase(own.begin() + k, own.begin() + k + group); });
    if (holds_axes) vary([&](List& own) { own[k] += rank; });
    for (const auto number : simpler_numbers(list[k]))
      vary([&](List& own) { own[k] = number.value_or(holds_axes ? 0 : 1); });
  }
  return lists;
}

std::vector<AttributeValue> simpler_attribute_values(const AttributeValue& value,
                                                     const Attribute& attribute, Index rank) {
  std::vector<AttributeValue> values;
  if (attribute.usual) values.push_back(*attribute.usual);
  if (const auto* list = std::get_if<List>(&value))
    std::ranges::move(simpler_lists(*list, attribute, rank), std::back_inserter(values));
  const auto* integer = std::get_if<Index>(&value);
  if (integer == nullptr || attribute.type != Attribute::Type::integer ||
      !attribute.samples.empty())
    return values;
  if (attribute.role == Role::reduced_axis) values.emplace_back(*integer + rank);
  for (const auto number : simpler_numbers(*integer)) values.emplace_back(number.value_or(0));
  return values;
}

Index number_cost(std::optional<Index> number) {
  if (!number || number == Attribute::null) return 0;
  return 1 + (2 * std::abs(std::clamp<Index>(*number, -1'000'000, 1'000'000))) +
         (*number < 0 ? 1 : 0);
}

Index cost_of(const AttributeValue& value, const Attribute& attribute) {
  if (attribute.role == Role::dtype || value == attribute.usual) return 0;
  Index cost = attribute.usual ? 1 : 0;
  if (const auto* list = std::get_if<List>(&value)) {
    // An empty result is not simpler: it is an edge case with faults of its own.
    const bool gives_extents = attribute.key == "shape" || attribute.role == Role::repetitions;
    for (const Index each : *list) cost += number_cost(gives_extents && each == 0 ? 2 : each);
  } else if (const auto* at = std::get_if<std::vector<Subscript>>(&value)) {
    for (const Subscript& each : *at) {
      cost += each.type == Subscript::Type::slice ? 1 : 2 + number_cost(each.position);
      cost += number_cost(each.start) + number_cost(each.stop) + number_cost(each.step);
    }
  } else if (attribute.type == Attribute::Type::integer && attribute.samples.empty()) {
    cost += number_cost(std::get<Index>(value));
  }
  return cost;
}

}  // namespace

void propose_simpler_attributes(Proposals& p, std::size_t position) {
  const Step& step = p.program.steps[position];
  const Arg& last = step.args.back();
  const Index rank = last.is_scalar() ? 0 : p.expected.tensors[last.tensor].rank();
  for (const Attribute& attribute : schema_of(inner_op(step)).attributes) {
    // These are shrunk with the inputs' dtypes, and in transforms.cpp.
    if (attribute.role == Role::dtype || attribute.role == Role::of_function) continue;
    if (attribute.type == Attribute::Type::subscripts) simplify_subscripts(p, position);
    const AttributeValue value = attribute.get(step);
    for (const AttributeValue& simpler : simpler_attribute_values(value, attribute, rank)) {
      if (simpler != value) p.vary_step(position, [&](Step& own) { attribute.set(own, simpler); });
    }
  }
}

Index cost_of_attributes(const Step& step) {
  Index cost = 0;
  for (const Attribute& each : schema_of(inner_op(step)).attributes)
    cost += cost_of(each.get(step), each);
  return cost;
}

}  // namespace tensorcheck
