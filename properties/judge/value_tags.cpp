#include "properties/judge/value_tags.hpp"

#include <set>

namespace tensorcheck {
namespace {

Tensor operand_of(const Arg& arg, const Expectation& before) {
  return arg.is_scalar() ? Tensor::from({arg.scalar_dtype(), {}, {arg.scalar}})
                         : before.tensors[arg.tensor];
}

/// For a result that has one element for each lane, or else the lane's own length.
std::vector<TagSet> lane_tags(const Tensor& x, const Axes& axes, bool reduces) {
  const Shape kept = reduced_shape(x.shape, axes, true);
  std::vector<TagSet> by_lane(element_count(kept));
  const Tensor lanes = broadcast_view(Tensor::zeros(x.dtype, kept), x.shape);
  auto lane = lanes.begin();
  for (const Ball& element : x) {
    by_lane[lane.position()] |= tags_of_value(x.dtype, element.mid);
    ++lane;
  }
  if (reduces) return by_lane;
  std::vector<TagSet> tags;
  for (auto at = lanes.begin(); at != Tensor::end(); ++at) tags.push_back(by_lane[at.position()]);
  return tags;
}

std::vector<TagSet> broadcast_element_tags(const Step& step, const Expectation& before) {
  Shape shape;
  std::vector<Tensor> operands;
  for (const Arg& arg : step.args)
    shape = broadcast_shapes(shape, operands.emplace_back(operand_of(arg, before)).shape);
  const DType dtype = operands[step.args[0].is_scalar() ? 1 : 0].dtype;
  std::vector<TagSet> tags(element_count(shape));
  std::vector<Real> first(tags.size());
  for (std::size_t i = 0; i < operands.size(); ++i) {
    for (std::size_t at = 0; const Ball& element : broadcast_view(operands[i], shape)) {
      tags[at] |= tags_of_value(
          step.args[i].is_scalar() && is_float(dtype) ? dtype : operands[i].dtype, element.mid);
      if (i == 0) first[at] = element.mid;
      const bool divides = i == 1 && traits_of(step.op).floors_quotient && element.mid != 0;
      const Real roundoff = info(is_float(dtype) ? dtype : operands[i].dtype).unit_roundoff;
      tags[at].insert_if(divides && std::abs(first[at] / element.mid) * roundoff > 1,
                         Tag::huge_quotient);
      ++at;
    }
  }
  return tags;
}

/// Whether each element of its one result comes from those of all its arguments at that index.
bool is_elementwise(const FunctionDef& function) {
  std::vector<std::set<TensorId>> sources(function.body.names.size());
  for (const TensorId id : function.params) sources[id] = {id};
  for (const Step& step : function.body.steps) {
    if (family_of(step.op) != Family::elementwise) return false;
    for (const Arg& arg : step.args) {
      if (!arg.is_scalar())
        sources[step.out].insert(sources[arg.tensor].begin(), sources[arg.tensor].end());
    }
  }
  return function.returns.size() == 1 &&
         sources[function.returns[0]].size() == function.params.size();
}

}  // namespace

TagSet tags_of_value(DType dtype, Real value) {
  const DTypeInfo& format = info(dtype);
  const Real size = std::abs(value);
  if (std::isnan(value)) return {Tag::nan};
  if (value == 0)
    return std::signbit(value) ? TagSet{Tag::zero, Tag::negative_zero} : TagSet{Tag::zero};
  if (size == infinity) return {Tag::infinity};
  if (!is_float(dtype))
    return dtype != DType::boolean && size >= format.highest - 1 ? TagSet{Tag::extreme} : TagSet{};
  if (size < format.smallest_normal) return {Tag::subnormal};
  // Its square is out of range.
  const bool extreme = size * size > format.highest || size * size < format.smallest_subnormal();
  return extreme ? TagSet{Tag::extreme} : TagSet{};
}

TagSet tags_of_operands(const Step& step, const Tensors& tensors) {
  TagSet tags;
  for (const Arg& arg : step.args) {
    if (arg.is_scalar() || !tensors[arg.tensor].storage) continue;
    const Tensor& operand = tensors[arg.tensor];
    for (const Ball& each : operand) tags |= tags_of_value(operand.dtype, each.mid);
  }
  return tags;
}

std::vector<TagSet> element_tags(const Step& step, const Expectation& before,
                                 const Conventions& conventions) {
  if (is_into(step)) return element_tags(without_into(step), before, conventions);
  if (has_key(step)) return {};
  const Tensor x = operand_of(step.args[0], before);
  switch (family_of(step.op)) {
    case Family::reduction: return lane_tags(x, reduced_axes(step, x.rank(), conventions), true);
    case Family::lanewise:
      return lane_tags(x, {resolve_axis(step.axis, x.rank(), rule::bad_axes)}, false);
    case Family::call:
      if (!is_elementwise(*step.function)) break;
      [[fallthrough]];
    case Family::elementwise:
    case Family::write: return broadcast_element_tags(step, before);
    case Family::normalisation: return lane_tags(x, {x.rank() - 1}, false);
    case Family::tensor_product:
    case Family::search:
    case Family::convolution:
    case Family::pooling:
    case Family::channel_norm:
    case Family::rearrangement:
    case Family::gather:
    case Family::loss:
    case Family::attention:
    case Family::matmul:
    case Family::join:
    case Family::transform:
    case Family::view:
    case Family::autograd: break;
  }
  return {};
}

}  // namespace tensorcheck
