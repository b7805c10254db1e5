#include "properties/judge/facts.hpp"

#include <ranges>
#include <set>

#include <tensorcheck/core/broadcast.hpp>

#include "properties/judge/judge.hpp"
#include "properties/judge/tags.hpp"

namespace tensorcheck {
namespace {

/// A host scalar is 0-d.
Tensor layout_of(const Arg& arg, const Tensors& tensors) {
  return arg.is_scalar() ? Tensor{.dtype = arg.scalar_dtype()} : tensors[arg.tensor];
}

Index from_the_front(Real axis, Index rank) {
  const bool exists = axis >= -static_cast<Real>(rank) && axis < static_cast<Real>(rank);
  if (!exists) throw NoSuchFact();
  return static_cast<Index>(axis) + (axis < 0 ? rank : 0);
}

Index most_elements(const Facts& facts) {
  const auto size_of = [&](TensorId id) {
    return id == no_tensor || !facts.tensors[id].storage ? 0 : facts.tensors[id].size();
  };
  Index most = facts.step.out < std::ssize(facts.tensors) ? size_of(facts.step.out) : 0;
  for (const Arg& arg : facts.step.args) most = std::max(most, size_of(arg.tensor));
  return most;
}

bool reduces_axis(const Step& step, Real axis, Index rank) {
  const auto is_it = [&](Index own) {
    return from_the_front(static_cast<Real>(own), rank) == from_the_front(axis, rank);
  };
  return !step.axes || std::ranges::any_of(*step.axes, is_it);
}

bool has_sorted_axes(const Step& step, Index rank) {
  return !step.axes || std::ranges::is_sorted(*step.axes, {}, [&](Index axis) {
    return axis < 0 ? axis + rank : axis;
  });
}

bool is_reshaped(const Program& program, Arg x) {
  for (const Step& step : std::views::reverse(program.steps)) {
    if (x.is_scalar() || step.out != x.tensor || step.args.empty()) continue;
    if (schema_of(step.op).has(Role::regrouped_shape)) return true;
    x = step.args[0];
  }
  return false;
}

/// These tensors, and all that they were computed from.
std::set<TensorId> ancestry(const Program& program, std::span<const Arg> args) {
  std::set<TensorId> needed;
  for (const Arg& arg : args) needed.insert(arg.tensor);
  for (const Step& step : std::views::reverse(program.steps)) {
    if (std::ranges::none_of(step.outs(), [&](TensorId id) { return needed.contains(id); }))
      continue;
    for (const Arg& arg : step.args) needed.insert(arg.tensor);
  }
  needed.erase(no_tensor);
  return needed;
}

/// Whether a write's source comes, by any steps, from the storage that it goes into.
bool feeds_itself(const Facts& facts) {
  if (!is_write(facts.step)) return false;
  const auto& written = facts.tensors[facts.step.args[0].tensor].storage;
  return std::ranges::any_of(ancestry(facts.program, std::span(facts.step.args).subspan(1)),
                             [&](TensorId id) { return facts.tensors[id].storage == written; });
}

/// Whether some step of this op comes before the one of the facts, or after it, in the flow of
/// data.
bool is_linked(const Facts& facts, Op op, bool is_earlier) {
  return std::ranges::any_of(facts.program.steps, [&](const Step& other) {
    if (other.op != op || &other == &facts.step) return false;
    const Step &first = is_earlier ? other : facts.step, &second = is_earlier ? facts.step : other;
    return ancestry(facts.program, second.args).contains(target_of(first));
  });
}

Index fact_of_step(const Facts& facts, const ExpressionNode& node) {
  const Step& step = facts.step;
  const auto rank = [&] { return layout_of(facts.named(Word::a), facts.tensors).rank(); };
  const auto is_lazy = [&](const Arg& x) {
    return !x.is_scalar() && facts.tensors[x.tensor].is_lazy;
  };
  switch (node.word) {
    case Word::lazy: return static_cast<Index>(step.lazy);
    case Word::keepdims: return static_cast<Index>(step.keepdims);
    case Word::axis:
      return from_the_front(static_cast<Real>(step.axis),
                            rank() + (schema_of(inner_op(step)).has(Role::new_axis) ? 1 : 0));
    case Word::axes:
      if (!step.repetitions.empty()) return std::ssize(step.repetitions);
      return step.axes ? std::ssize(*step.axes) : rank();
    case Word::every_axis: return static_cast<Index>(!step.axes);
    case Word::sorted_axes: return static_cast<Index>(has_sorted_axes(step, rank()));
    case Word::infers_extent: return std::ranges::count(step.shape, -1);
    case Word::subscripts: return std::ranges::count_if(step.at, &Subscript::takes_an_axis);
    case Word::k: return step.k;
    case Word::shift: return step.shift;
    case Word::operands: return std::ssize(step.args) - (is_into(step) ? 1 : 0);
    case Word::lazy_operands: return std::ranges::count_if(step.args, is_lazy);
    case Word::elements: return most_elements(facts);
    case Word::feeds_itself: return static_cast<Index>(feeds_itself(facts));
    case Word::calls: return std::ranges::count_if(facts.program.steps, is_backward);
    case Word::leaves: return std::ranges::count_if(facts.program.inputs, &Input::requires_grad);
    case Word::follows:
    case Word::precedes:
      return static_cast<Index>(
          is_linked(facts, static_cast<Op>(node.args[0].number), node.word == Word::follows));
    case Word::reduces:
      return static_cast<Index>(reduces_axis(step, facts.number(node.args[0]), rank()));
    default:
      return static_cast<Index>(step_tags(facts.program, step, facts.tensors, facts.must_refuse)
                                    .contains(static_cast<Tag>(node.args[0].number)));
  }
}

/// A choice stands as its position, and a list as its largest number.
Real attribute_of(const Step& step, std::string_view key) {
  const std::vector<Attribute>& all = schema_of(inner_op(step)).attributes;
  const auto found = std::ranges::find(all, key, &Attribute::key);
  const AttributeValue value = found == all.end() ? AttributeValue() : found->get(step);
  if (const auto* flag = std::get_if<bool>(&value)) return *flag ? 1 : 0;
  if (const auto* integer = std::get_if<Index>(&value)) return static_cast<Real>(*integer);
  if (const auto* number = std::get_if<double>(&value)) return *number;
  const auto* list = std::get_if<List>(&value);
  if (list == nullptr || list->empty()) throw NoSuchFact();
  return static_cast<Real>(std::ranges::max(*list));
}

Real fact_of_tensor(const Facts& facts, const ExpressionNode& node) {
  const Arg arg = facts.named(node.args[0].word);
  const Tensor x = layout_of(arg, facts.tensors);
  const auto axis = [&] { return from_the_front(facts.number(node.args[1]), x.rank()); };
  const auto other = [&] { return layout_of(facts.named(node.args[1].word), facts.tensors).shape; };
  const auto real = [](auto value) { return static_cast<Real>(value); };
  switch (node.word) {
    case Word::rank: return real(x.rank());
    case Word::size: return real(x.size());
    case Word::offset: return real(x.offset);
    case Word::dtype: return real(x.dtype);
    case Word::scalar: return arg.scalar;
    case Word::lowest: return info(x.dtype).lowest;
    case Word::highest: return info(x.dtype).highest;
    case Word::roundoff: return info(x.dtype).unit_roundoff;
    case Word::is_scalar: return real(arg.is_scalar());
    case Word::is_float: return real(is_float(x.dtype));
    case Word::is_view: return real(x.is_view);
    case Word::is_contiguous:
      return real(arg.is_scalar() || (x.is_contiguous() && x.storage->surely_row_major));
    case Word::is_lazy: return real(x.is_lazy);
    case Word::is_reshaped: return real(is_reshaped(facts.program, arg));
    case Word::has_gradient: return real(x.has_gradient);
    case Word::is_mapped: return real(x.mapped_by != 0);
    case Word::mapped_within:
      return real(
          (x.mapped_by & ~layout_of(facts.named(node.args[1].word), facts.tensors).mapped_by) == 0);
    case Word::extent: return real(x.shape[axis()]);
    case Word::stride: return real(x.strides[axis()]);
    case Word::fits: return real(try_broadcast(x.shape, other()) == other());
    default: return real(x.shape == other());
  }
}

}  // namespace

Arg Facts::named(Word word) const {
  if (word == Word::result) {
    const TensorId id = target_of(step);
    if (id == no_tensor || id >= std::ssize(tensors) || !tensors[id].storage) throw NoSuchFact();
    return Arg::of(id);
  }
  const auto position =
      static_cast<std::size_t>(word) - static_cast<std::size_t>(Word::a) + (is_into(step) ? 1 : 0);
  if (position >= step.args.size()) throw NoSuchFact();
  return step.args[position];
}

Real Facts::number(const ExpressionNode& node) const {
  if (node.word == Word::number) return node.number;
  if (node.word == Word::correction) return step.correction;
  if (node.word == Word::attribute) return attribute_of(step, node.args[0].key);
  if (node.word >= Word::rank) return fact_of_tensor(*this, node);
  if (node.word != Word::op) return static_cast<Real>(fact_of_step(*this, node));
  const Real first = number(node.args[0]);
  if (node.is_settled_by(first != 0)) return first != 0 ? 1 : 0;
  return fold_of(node.op)(first, node.args.size() > 1 ? number(node.args[1]) : 0);
}

bool Facts::satisfy(const Expression& condition) const {
  try {
    return number(condition.root()) != 0;
  } catch (const NoSuchFact&) {
    return false;
  }
}

}  // namespace tensorcheck
