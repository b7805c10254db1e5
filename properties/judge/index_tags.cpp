#include "properties/judge/index_tags.hpp"

#include "reference/ops/places.hpp"

namespace tensorcheck {
namespace {

/// Whether its stop lies before its start, and not just at it.
bool is_crossed(const Subscript& slice, Index extent) {
  if (!slice.start || !slice.stop) return false;
  const Index direction = slice.step.value_or(1) < 0 ? -1 : 1;
  return resolve_slice(Subscript::slice(slice.stop, slice.start, direction), extent).count > 0;
}

/// Whether the source of a keyed write has another shape than what the key selects.
bool broadcasts_source(const Step& write, const Tensors& tensors) {
  if (write.args[1].is_scalar()) return false;
  std::vector<Tensor> operands;
  std::vector<Tensor*> pointers;
  operands.reserve(write.args.size());
  pointers.reserve(write.args.size());
  for (const Arg& arg : write.args) pointers.push_back(&operands.emplace_back(tensors[arg.tensor]));
  try {
    const Invocation call{nullptr, &write, pointers, {&Engine::default_conventions()}};
    return keyed_places(call).shape != operands[1].shape;
  } catch (const std::runtime_error&) {  // The key itself is wrong.
    return false;
  }
}

}  // namespace

TagSet slice_tags(const std::vector<Subscript>& at, const Tensor& operand) {
  TagSet tags;
  for (const Subscript& each : at) {
    tags.insert_if(each.type == Subscript::Type::new_axis, Tag::new_axis);
    tags.insert_if(each.type == Subscript::Type::ellipsis, Tag::ellipsis);
    tags.insert_if(each.type == Subscript::Type::integer, Tag::integer_index);
    tags.insert_if(each.position < 0, Tag::negative_index);
    tags.insert_if(each.step.value_or(1) < 0, Tag::negative_step);
    tags.insert_if(each.step.value_or(1) != 1, Tag::stepped_slice);
  }
  if (std::ranges::count_if(at, &Subscript::takes_an_axis) > operand.rank()) return tags;
  auto extent = operand.shape.begin();
  for (const Subscript& each : expand_ellipsis(at, operand.rank())) {
    if (each.type == Subscript::Type::slice) {
      const auto outside = [&](std::optional<Index> bound) {
        return bound && (*bound < -*extent || *bound >= *extent);
      };
      const bool backwards = each.step.value_or(1) < 0;
      tags.insert_if(
          outside(each.start) || (outside(each.stop) && (backwards || each.stop != *extent)),
          Tag::clamped_slice);
      const Index count = resolve_slice(each, *extent).count;
      tags.insert_if(count == 0, Tag::empty_slice);
      tags.insert_if(count == 1 && each.step.value_or(1) != 1, Tag::lone_step);
      tags.insert_if(is_crossed(each, *extent), Tag::crossed_slice);
    }
    if (each.takes_an_axis()) ++extent;
  }
  return tags;
}

TagSet index_tensor_tags(const Tensor& indices) {
  if (indices.dtype == DType::boolean) return {Tag::bool_mask};
  std::vector<Real> values = indices.to_array().values;
  std::ranges::sort(values);
  TagSet tags{Tag::index_tensor};
  tags.insert_if(!values.empty() && values.front() < 0, Tag::negative_index);
  tags.insert_if(std::ranges::adjacent_find(values) != values.end(), Tag::repeated_index);
  return tags;
}

TagSet key_tags(const Step& step, const Tensors& tensors) {
  TagSet tags;
  tags.insert_if(is_write(step), Tag::keyed);
  tags.insert_if(is_write(step) && broadcasts_source(step, tensors), Tag::broadcast);
  std::vector<Subscript> by_axis;  // A mask stands once for each axis that it covers.
  for (auto next = index_tensors(step).begin(); const Subscript& each : step.at) {
    by_axis.push_back(each);
    if (each.type != Subscript::Type::tensor) continue;
    const Tensor& indices = tensors[(next++)->tensor];
    tags |= index_tensor_tags(indices);
    if (indices.dtype == DType::boolean) by_axis.resize(by_axis.size() + indices.rank() - 1, each);
  }
  return tags | slice_tags(by_axis, tensors[step.args[0].tensor]);
}

}  // namespace tensorcheck
