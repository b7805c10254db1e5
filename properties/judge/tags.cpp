#include "properties/judge/tags.hpp"

#include <utility>

#include <tensorcheck/core/broadcast.hpp>

#include "program/history.hpp"
#include "properties/judge/call_tags.hpp"
#include "properties/judge/capabilities.hpp"
#include "properties/judge/index_tags.hpp"
#include "properties/judge/value_tags.hpp"

namespace tensorcheck {
namespace {

constexpr Index vector_length = 8;
constexpr Index large_size = 1000;
constexpr Index high_rank = 6;
constexpr Index many_terms = 256;

Tag dtype_tag(DType dtype) {
  if (!is_float(dtype)) return dtype == DType::boolean ? Tag::boolean : Tag::integer;
  return static_cast<Tag>(static_cast<int>(Tag::float16) + static_cast<int>(dtype) -
                          static_cast<int>(DType::float16));
}

TagSet size_tags(const Tensor& tensor) {
  TagSet tags;
  tags.insert_if(tensor.size() == 0, Tag::zero_size);
  tags.insert_if(tensor.size() >= vector_length, Tag::vector_length);
  tags.insert_if(tensor.size() >= large_size, Tag::large);
  tags.insert_if(tensor.rank() >= high_rank, Tag::high_rank);
  return tags;
}

bool is_on_column_major_input(const Program& program, const Tensor& tensor,
                              const Tensors& tensors) {
  return std::ranges::any_of(program.inputs, [&](const Input& input) {
    return !input.hints.empty() && tensors[input.id].storage == tensor.storage &&
           has_hint(input.hints, "layout", "column_major");
  });
}

bool has_result(const Step& step, const Tensors& tensors) {
  return step.out != no_tensor && step.out < std::ssize(tensors) && tensors[step.out].storage;
}

TagSet operand_tags(const Program& program, TensorId id, const Tensors& tensors) {
  const Tensor& tensor = tensors[id];
  TagSet tags = size_tags(tensor);
  tags.insert_if(tensor.rank() == 0, Tag::zero_dim);
  tags.insert_if(tensor.is_view, Tag::view_operand);
  // Where we hold a copy, the library may hold a view.
  tags.insert_if(tensor.offset != 0 || (tensor.is_view && !tensor.storage->maybe_shared.empty()),
                 Tag::offset);
  tags.insert_if(!tensor.is_contiguous(), Tag::non_contiguous);
  tags.insert_if(is_on_column_major_input(program, tensor, tensors), Tag::column_major);
  for (Index axis = 0; axis < tensor.rank() && tensor.size() > 0; ++axis) {
    tags.insert_if(tensor.strides[axis] < 0, Tag::negative_stride);
    tags.insert_if(tensor.strides[axis] == 0 && tensor.shape[axis] > 1, Tag::stretched_operand);
  }
  return tags;
}

/// Whether `user` broadcasts an axis that the reduction has kept.
bool broadcasts_kept_axis(const Step& user, const Step& reduction, const Tensors& tensors) {
  if (!reduction.keepdims || family_of(user.op) != Family::elementwise ||
      !has_result(user, tensors))
    return false;
  const Index rank = tensors[reduction.out].rank();
  const Shape& shape = tensors[user.out].shape;
  for (Index back = 1; back <= rank; ++back) {
    const auto is_it = [&](Index axis) { return axis == -back || axis == rank - back; };
    if (shape.end()[-back] != 1 && (!reduction.axes || std::ranges::any_of(*reduction.axes, is_it)))
      return true;
  }
  return false;
}

/// The operands of a lazy step are read only by its user, so they count as that step's own.
TagSet laziness_tags(const Program& program, const Step& step, const Tensors& tensors) {
  TagSet tags;
  for (const Arg& operand : step.args) {
    if (operand.is_scalar() || !tensors[operand.tensor].is_lazy) continue;
    const Step* earlier = &step;
    while (earlier->out != operand.tensor) --earlier;
    tags.insert_if(broadcasts_kept_axis(step, *earlier, tensors), Tag::kept_axis_stretched);
    tags.insert(Tag::lazy_operand);
    tags.insert_if(every::reduction.contains(earlier->op), Tag::lazy_reducer);
    tags.insert_if(earlier->keepdims, Tag::lazy_keepdims);
    for (const Arg& arg : earlier->args) {
      if (arg.is_scalar()) continue;
      tags |= operand_tags(program, arg.tensor, tensors);
      tags.insert_if(is_write(step) && overlaps(tensors[step.args[0].tensor], tensors[arg.tensor]),
                     Tag::overlap);
    }
  }
  return tags;
}

/// How often the pattern of which operand is broadcast changes from one axis to the next.
Index pattern_changes(const Shape& a, const Shape& b) {
  const auto rank = static_cast<Index>(std::max(a.size(), b.size()));
  Index changes = -1;
  int previous = -1;
  for (Index axis = 0; axis < rank; ++axis) {
    const int pattern =
        (aligned_extent(a, axis, rank) == 1 ? 1 : 0) + (aligned_extent(b, axis, rank) == 1 ? 2 : 0);
    if (pattern != 3 && std::exchange(previous, pattern) != pattern) ++changes;
  }
  return changes;
}

TagSet pair_tags(const Shape& a, const Shape& b) {
  TagSet tags;
  tags.insert_if(a != b, Tag::broadcast);
  tags.insert_if(a.size() != b.size(), Tag::missing_axes);
  tags.insert_if(a != b && pattern_changes(a, b) >= 5, Tag::alternating);
  return tags;
}

TagSet write_tags(const Step& step, const Tensors& tensors) {
  const Tensor& destination = tensors[step.args[0].tensor];
  TagSet tags;
  tags.insert_if(destination.is_view, Tag::view_destination);
  if (step.args[1].is_scalar()) return tags;
  const Tensor& source = tensors[step.args[1].tensor];
  tags.insert_if(source.is_view, Tag::view_source);
  tags.insert_if(!has_key(step) &&
                     try_broadcast(destination.shape, source.shape).value_or(destination.shape) !=
                         destination.shape,
                 Tag::larger_source);
  tags.insert_if(overlaps(destination, source), Tag::overlap);
  return tags;
}

TagSet into_tags(const Program& program, const Step& step, const Tensors& tensors) {
  const Tensor& destination = tensors[step.args[0].tensor];
  TagSet tags = operand_tags(program, step.args[0].tensor, tensors) | TagSet{Tag::into};
  tags.insert_if(destination.is_view, Tag::view_destination);
  for (const Arg& arg : std::span(step.args).subspan(1))
    tags.insert_if(!arg.is_scalar() && overlaps(destination, tensors[arg.tensor]), Tag::overlap);
  return tags;
}

/// Whether the shapes of its operands meet by broadcasting.
bool pairs_operands(const Step& step) {
  return !has_key(step) && !(every::join | every::gather | every::layer | every::transform |
                             every::on_channels | every::tensor_product | every::search)
                                .contains(step.op);
}

TagSet reduced_axes_tags(const Step& step, const Tensor& operand, const Tensors& tensors) {
  const Index axes = step.axes ? std::ssize(*step.axes) : operand.rank();
  // By some conventions, no axes means all of them.
  const bool reduces_all =
      axes == 0 && has_result(step, tensors) && tensors[step.out].shape != operand.shape;
  TagSet tags;
  tags.insert_if(axes == 0, Tag::no_axes);
  tags.insert_if((reduces_all ? operand.rank() : axes) > 1, Tag::several_axes);
  tags.insert_if(has_hint(step.hints, "evaluation", "immediate"), Tag::immediate);
  return tags;
}

TagSet attribute_tags(const Step& step, const Tensors& tensors) {
  TagSet tags;
  for (const Attribute& attribute : schema_of(step.op).attributes) {
    const auto operand = [&](std::size_t i) -> const Tensor& {
      return tensors[step.args[i].tensor];
    };
    switch (attribute.role) {
      case Role::reduced_axis:
      case Role::reduced_axes: tags |= reduced_axes_tags(step, operand(0), tensors); break;
      case Role::broadcast_shape: tags |= pair_tags(operand(0).shape, step.shape); break;
      case Role::subscripts: tags |= slice_tags(step.at, operand(0)); break;
      case Role::key: tags |= key_tags(step, tensors); break;
      case Role::taken_axis:
      case Role::paired_axis: tags |= index_tensor_tags(operand(1)); break;
      case Role::flipped_axes: tags.insert_if(step.axes && step.axes->empty(), Tag::no_axes); break;
      default: break;
    }
  }
  tags.insert_if(step.keepdims, Tag::keepdims);
  tags.insert_if(step.causal, Tag::causal);
  if (family_of(step.op) == Family::loss) {
    for (const Ball& target : tensors[step.args[1].tensor])
      tags.insert_if(target.is(static_cast<Real>(step.ignore_index)), Tag::ignored_target);
  }
  const auto is_negative = [](Index axis) { return axis < 0; };
  tags.insert_if(step.axis < 0 || (step.axes && std::ranges::any_of(*step.axes, is_negative)),
                 Tag::negative_axis);
  return tags;
}

/// Of the step, and of the transforms inside its function.
TagSet tags_of_transform(const Step& step) {
  TagSet tags;
  for (const Step& inner : step.function->body.steps)
    tags |= inner.function ? tags_of_transform(inner) : TagSet();
  if (!is_transform(step)) return tags;
  const bool has_derivative = tags.contains(Tag::vjp) || tags.contains(Tag::jvp);
  tags.insert_if(has_derivative && is_derivative(step.op), Tag::higher_order);
  tags.insert(parse_name<Tag>("tag", name_of(step.op)));
  tags.insert_if(step.out_axis != 0, Tag::out_axis);
  for (const std::optional<Index> axis : step.in_axes)
    tags.insert_if(axis.value_or(0) != 0, Tag::inner_axis);
  return tags;
}

/// A view, a join, or a sum or product of lanes of one element: the gradient goes back through it
/// unchanged.
bool only_rearranges(const Step& step, const Tensors& tensors) {
  return is_view(step) || family_of(step.op) == Family::join ||
         (family_of(step.op) == Family::reduction && traits_of(step.op).algebra != Algebra::none &&
          tensors[step.out].size() == tensors[step.args[0].tensor].size());
}

/// Then the operand's gradient is a sum over several axes.
bool broadcasts_several_axes(const Step& step, TensorId operand, const Tensors& tensors) {
  if (family_of(step.op) != Family::elementwise && !schema_of(step.op).has(Role::broadcast_shape))
    return false;
  return broadcast_axes(tensors[operand].shape, tensors[step.out].shape).size() > 1;
}

bool is_sixteenths(double value) {
  return std::abs(value) < 4096 && 16 * value == static_cast<int>(16 * value);
}

Regime regime_of(DType dtype, double value, TagSet tags) {
  if (!(tags - TagSet{Tag::zero}).empty()) return Regime::special;
  return !is_float(dtype) || is_sixteenths(value) ? Regime::exact : Regime::bounded;
}

/// A function that returns one number counts as a loss too.
bool is_a_loss(const Step& step, const Tensors& tensors) {
  return every::loss.contains(step.op) ||
         (is_call(step) && step.out != no_tensor && tensors[step.out].rank() == 0);
}

}  // namespace

TagSet step_tags(const Program& program, const Step& step, const Tensors& tensors,
                 bool must_refuse) {
  if (is_into(step))
    return into_tags(program, step, tensors) |
           step_tags(program, without_into(step), tensors, must_refuse);
  TagSet tags = attribute_tags(step, tensors) | laziness_tags(program, step, tensors);
  if (is_write(step)) tags |= write_tags(step, tensors);
  if (is_transform(step)) tags |= tags_of_transform(step);
  if (calls_plain_function(step)) tags |= tags_of_call(program, step, tensors);
  const Tensor* previous = nullptr;
  Index largest = 0;
  for (const Arg& arg : step.args) {
    tags.insert_if(arg.is_scalar(), Tag::host_scalar);
    if (arg.is_scalar()) continue;
    const Tensor& tensor = tensors[arg.tensor];
    tags |= operand_tags(program, arg.tensor, tensors);
    tags.insert_if(is_value(step, &arg - step.args.data()), dtype_tag(tensor.dtype));
    if (previous != nullptr && pairs_operands(step))
      tags |= pair_tags(previous->shape, tensor.shape);
    previous = &tensor;
    largest = std::max(largest, tensor.size());
  }
  if (has_result(step, tensors)) {
    tags |= size_tags(tensors[step.out]);
    largest = std::max(largest, tensors[step.out].size());
  }
  tags.insert_if(largest == 1, Tag::single_element);
  tags.insert_if(step.args[0].is_scalar(), Tag::scalar_first);
  tags.insert_if(!is_transform(step) && mixes_dtypes(step, tensors), Tag::mixed_dtypes);
  tags.insert_if(must_refuse, Tag::must_refuse);
  return tags;
}

TagSet step_tags(const Program& program, const Step& step, const Expectation& expected) {
  return step_tags(program, step, expected.tensors, must_refuse(program, step, expected));
}

TagSet gradient_tags(const Program& program, const Tensors& tensors) {
  TagSet tags;
  std::vector<Index> uses(program.names.size());
  std::vector<bool> from_leaf(program.names.size());
  for (const Input& input : program.inputs) from_leaf[input.id] = input.requires_grad;
  Index backward_calls = 0;
  Index largest = 0;
  for (const Step& step : program.steps) {
    backward_calls += is_backward(step) ? 1 : 0;
    tags.insert_if(is_backward(step) && step.args.size() == 2, Tag::seeded);
    tags.insert_if(clears_gradient(step), Tag::zeroed);
    if (is_autograd(step)) continue;
    for (const Arg& arg : step.args) {
      if (!arg.is_scalar()) ++uses[arg.tensor];
      if (step.out == no_tensor || arg.is_scalar() || !from_leaf[arg.tensor]) continue;
      from_leaf[step.out] = true;
      for (const TensorId id : step.more_outs) from_leaf[id] = true;
      tags.insert_if(broadcasts_several_axes(step, arg.tensor, tensors), Tag::several_axes);
    }
    tags.insert_if(step.out != no_tensor && from_leaf[step.out] && only_rearranges(step, tensors),
                   Tag::viewed_leaf);
    if (step.out != no_tensor) largest = std::max(largest, tensors[step.out].size());
  }
  tags.insert_if(backward_calls > 0, Tag::backward);
  tags.insert_if(may_write_under_gradient(program), Tag::recorded_write);
  tags.insert_if(backward_calls > 1, Tag::repeated_backward);
  for (const Input& input : program.inputs) {
    if (!input.requires_grad) continue;
    const Index size = std::ssize(input.data.values);
    tags.insert(dtype_tag(input.data.dtype));
    tags.insert_if(uses[input.id] > 1, Tag::reused_operand);
    tags.insert_if(uses[input.id] == 0, Tag::unused_leaf);
    tags.insert_if(
        size > 0 && std::max({largest / size, uses[input.id], backward_calls}) > many_terms,
        Tag::many_terms);
  }
  return tags;
}

Profile profile_of(const Trial& trial) {
  if (const auto* training = std::get_if<Training>(&trial.content))
    return {tags_of(*training), Regime::bounded};
  const auto& program = std::get<Program>(trial.content);
  Profile profile;
  bool after_a_loss = false;  // Later steps are then bound to have a single element.
  for (const Step& step : program.steps) {
    const TagSet tags = step_tags(program, step, trial.expected);
    profile.tags |= tags;
    if (!is_autograd(step) && !after_a_loss)
      profile.trivial = tags.contains(Tag::zero_size) || tags.contains(Tag::single_element);
    after_a_loss = after_a_loss || is_a_loss(step, trial.expected.tensors);
  }
  if (!trial.origin.empty()) {  // Its last step is ours, and says nothing about the case.
    const auto size = [](const Input& input) { return input.data.values.size(); };
    profile.trivial = size(*std::ranges::min_element(program.inputs, {}, size)) == 0 ||
                      size(*std::ranges::max_element(program.inputs, {}, size)) == 1;
  }
  if (program.uses(autograd_ops) && !trial.expected.refusal)
    profile.tags |= gradient_tags(program, trial.expected.tensors);
  for (const Input& input : program.inputs) {
    const bool floating = is_float(input.data.dtype);
    for (const Real wide_value : input.data.values) {
      const auto value = static_cast<double>(wide_value);
      if (std::abs(value) > 0x1p-7 && std::abs(value) < 100) {  // Ordinary in every dtype.
        if (floating && !is_sixteenths(value))
          profile.regime = std::max(profile.regime, Regime::bounded);
        continue;
      }
      const TagSet tags = tags_of_value(input.data.dtype, wide_value);
      profile.tags |= tags;
      profile.regime = std::max(profile.regime, regime_of(input.data.dtype, value, tags));
    }
  }
  return profile;
}

}  // namespace tensorcheck
