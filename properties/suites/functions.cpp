#include <tensorcheck/error.hpp>

#include "program/user_op.hpp"
#include "properties/suites/suites.hpp"

namespace tensorcheck {
namespace {

/// The cases of other properties, with a run of their steps made a function.
void calls(Draft& draft) {
  require_calls(draft);
  static const std::vector<const Property*> sources =
      select_properties({"broadcast/chains", "views/chains", "views/sharing", "inplace/sequences",
                         "gradient/programs"});
  draft.want_function();
  draft.dice().pick(sources)->draw(draft);
}

/// Shapes that the op takes. Those of the operand with the most named axes make up `whole`.
std::vector<Shape> operand_shapes(Draft& draft, const UserOp& op, Shape whole) {
  Dice& dice = draft.dice();
  const std::vector<ShapePattern> patterns = patterns_of(op);
  std::map<std::string, Index> extents = fixed_extents(patterns);
  const ShapePattern& longest =
      *std::ranges::max_element(patterns, {}, [](const auto& each) { return each.axes.size(); });
  for (auto name = longest.axes.rbegin(); name != longest.axes.rend() && !whole.empty(); ++name) {
    extents.emplace(*name, whole.back());
    whole.pop_back();
  }
  const Index unexpanded = dice.below(std::ssize(patterns));
  std::vector<Shape> shapes;
  for (const ShapePattern& pattern : patterns) {
    const bool expanded = op.broadcasts && std::ssize(shapes) != unexpanded && dice.chance(0.6);
    Shape& shape = shapes.emplace_back(pattern.leading ? whole : Shape());
    if (expanded) shape = draft.shapes().within(shape);
    for (const std::string& name : pattern.axes)
      shape.push_back(extents.emplace(name, dice.between(1, 5)).first->second);
  }
  return shapes;
}

Value user_step(Draft& draft, const Shape& whole) {
  if (draft.can().kernels.empty()) throw Unsupported("it declares no op of its own");
  const UserOp& op = draft.can().kernels[draft.dice().below(std::ssize(draft.can().kernels))];
  if (draft.regime == Regime::special && !op.special_values)
    throw Unsupported("its own ops take no special values");
  const DType dtype = draft.dice().pick(op.dtypes.members());
  std::vector<Value> args;
  for (const Shape& shape : operand_shapes(draft, op, whole)) {
    const auto domain_at = [&](std::size_t i) {
      return i < op.domains.size() ? op.domains[i] : Domain::moderate;
    };
    const bool repeats = !args.empty() && args[0].shape() == shape &&
                         domain_at(0) == domain_at(args.size()) && draft.dice().chance(0.05);
    args.push_back(repeats ? args[0] : draft.operand(dtype, shape, domain_at(args.size())));
  }
  try {
    return draft.take(call_of(op.definition), args);
  } catch (const DraftEnds&) {
    // Only the kernel's results are specified. Which bad operands it refuses is not.
    throw Unspecified("the formula refuses the shapes that its terms allow");
  }
}

Shape any_small_shape(Draft& draft) {
  if (draft.can().empty_tensors && draft.dice().chance(0.02)) return draft.shapes().empty();
  return draft.dice().chance(0.35) ? draft.shapes().vectors() : draft.shapes().small(1);
}

/// A write afterwards shows a result that shares storage with an operand.
void kernels(Draft& draft) {
  const Value result = user_step(draft, any_small_shape(draft));
  if (!draft.ops_for(result.dtype(), write_ops).empty() && draft.dice().chance(0.1))
    write_into(draft, result);
}

void special_values(Draft& draft) {
  draft.regime = Regime::special;
  user_step(draft, any_small_shape(draft));
}

void gradients(Draft& draft) {
  if (!draft.can().kernels.empty() && !draft.can().has(Op::backward))
    throw Unsupported("it has no backward");
  draft.odds.leaf = 0.8;
  draft.regime = std::min(draft.regime, Regime::bounded);
  const Value result = user_step(draft, any_small_shape(draft));
  differentiate(draft, result);
  if (draft.dice().chance(0.2)) differentiate(draft, result);
}

void large(Draft& draft) { user_step(draft, draft.shapes().large()); }

/// Otherwise the cases of the other ops would pass, and hide that one was never run.
void require_operands(const Declaration& backend) {
  const Property alone{"functions/kernels", "", 1, kernels};
  for (const UserOp& op : backend.capabilities.kernels) {
    Declaration narrowed = backend;
    narrowed.capabilities.kernels = {op};
    narrowed.capabilities.seconds_per_new_shape = 0;
    try {
      draw_case(alone, narrowed, 0, 0);
    } catch (const Unsupported& cause) {
      throw InputError("no operands can be drawn for the op '" + op.definition->name +
                       "': " + cause.what());
    }
  }
}

constexpr auto properties = std::to_array<Property>({
    {"functions/calls", "steps inside a function, for a backend that takes it whole", longer_cases,
     calls},
    {"functions/kernels", "your own ops, on any layout", small_cases, kernels, require_operands},
    {"functions/kernel-special", "your own ops, on NaN, infinities and extremes", longer_cases,
     special_values},
    {"functions/kernel-backward", "the gradients of your own ops", longer_cases, gradients},
    {"functions/kernel-large", "your own ops, on large tensors", large_cases, large},
});

}  // namespace

std::span<const Property> functions_suite() { return properties; }

}  // namespace tensorcheck
