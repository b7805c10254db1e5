// Passes that lower ranks and extents.

#include <map>
#include <numeric>

#include "properties/shrink/attributes.hpp"

namespace tensorcheck {
namespace {

/// Moves every index nearer to 0, for an axis that has become shorter.
void halve_indices(Program& program) {
  const std::vector<bool> is_index = index_sources(program);
  for (Input& input : program.inputs) {
    if (!is_index[input.id] || input.data.dtype == DType::boolean) continue;
    for (Real& value : input.data.values)
      value = value == static_cast<Real>(Step().ignore_index) ? value : std::trunc(value / 2) + 0;
  }
}

/// Adapts the step's attributes and input operands to an operand whose shape has changed.
void refit_step(Program& program, Step& step, const Engine& engine) {
  const auto shape_of = [&](const Arg& arg) {
    return arg.is_scalar() ? Shape() : engine.tensor(arg.tensor).shape;
  };
  refit_attributes(step, shape_of(step.args[0]));
  if (schema_of(inner_op(step)).takes_indices()) halve_indices(program);
  const bool broadcasts = every::elementwise.contains(step.op) || write_ops.contains(step.op) ||
                          is_autograd(step) || step.function;
  if (step.args.size() < 2 || !broadcasts) return;
  for (std::size_t i = 0; i < step.args.size(); ++i) {
    const auto input = std::ranges::find(program.inputs, step.args[i].tensor, &Input::id);
    if (input == program.inputs.end()) continue;
    const Shape other = shape_of(step.args[i == 0 ? 1 : 0]);
    input->data =
        resized(input->data, is_autograd(step) ? other : fitted(input->data.shape, other));
    if (input->data.shape != shape_of(step.args[i])) return;
  }
}

/// After a change of shapes: fixes the first step that no longer fits, unless it is to be refused.
void refit(Program& program, const Proposals& p) {
  constexpr std::size_t longest = 12;
  if (p.offer && program.steps.size() == 1) return;  // It would cost as much as the trial itself.
  for (int fixed = 0; fixed < 3 && program.steps.size() <= longest; ++fixed) {
    Engine engine(p.conventions);
    engine.load_inputs(program);
    const auto end = program.steps.end() - (p.expected.refusal ? 1 : 0);
    const auto misfit = std::find_if(program.steps.begin(), end, [&](const Step& step) {
      try {
        engine.take(step);
        return false;
      } catch (const std::runtime_error&) {
        return true;
      }
    });
    if (misfit == end) return;
    refit_step(program, *misfit, engine);
  }
}

/// Proposes the change with the values as they fall, and with new ones that differ by position.
template <class Change>
void vary_shapes(Proposals& p, Change change) {
  p.vary([&](Program& v) {
    change(v);
    refit(v, p);
  });
  p.revalue();
}

std::vector<Index> lower_extents(Index extent) {
  if (extent == 0) return {1, 2};
  std::vector<Index> lower{1, 2, 3};
  for (Index cut = extent / 2; cut > 0; cut /= 2) lower.push_back(extent - cut);
  lower.push_back(extent - 2);
  std::erase_if(lower, [&](Index each) { return each >= extent || each < 1; });
  std::ranges::sort(lower);
  lower.erase(std::ranges::unique(lower).begin(), lower.end());
  return lower;
}

/// Gives `lower` to each axis that `chosen` picks and that is longer, or empty.
template <class Chosen>
void propose_extent(Proposals& p, Index lower, Chosen chosen) {
  const auto lowered = [&](TensorId id, Shape shape) {
    for (Index axis = 0; axis < std::ssize(shape); ++axis) {
      if (chosen(Axis{id, axis}) && (shape[axis] > lower || shape[axis] == 0)) shape[axis] = lower;
    }
    return shape;
  };
  const auto change = [&](Program& v, Index skipped) {
    for (Input& input : v.inputs)
      input.data = resized(input.data, lowered(input.id, input.data.shape), skipped);
    for (Step& step : v.steps) step.shape = lowered(step.out, step.shape);
  };
  vary_shapes(p, [&](Program& v) { change(v, 0); });
  p.vary([&](Program& v) { change(v, limits::tensor_elements); });
}

std::map<Axis, Index> longest_of_each_group(const Program& program, const Links& links) {
  std::map<Axis, Index> longest;
  const auto note = [&](TensorId id, const Shape& shape) {
    for (Index axis = 0; axis < std::ssize(shape); ++axis) {
      Index& extent = longest[links.root({id, axis})];
      extent = std::max(extent, shape[axis]);
    }
  };
  for (const Input& input : program.inputs) note(input.id, input.data.shape);
  for (const Step& step : program.steps) note(step.out, step.shape);
  return longest;
}

}  // namespace

Array resized(const Array& array, const Shape& shape, Index skipped) {
  if (array.values.empty() || array.shape.size() != shape.size()) {
    Array result{array.dtype, shape, std::vector<Real>(element_count(shape), 1)};
    for (std::size_t i = 0; i < result.values.size() && !array.values.empty(); ++i)
      result.values[i] = array.values[i % array.values.size()];
    return result;
  }
  if (array.shape == shape) return array;
  Array result{array.dtype, shape, {}};
  const std::vector<Index> strides = row_major_strides(array.shape);
  const Index count = element_count(shape);
  result.values.reserve(count);
  for (Index position = 0; position < count; ++position) {
    Index from = 0;
    Index rest = position;
    for (std::size_t axis = shape.size(); axis-- > 0; rest /= shape[axis]) {
      const Index first = std::clamp<Index>(array.shape[axis] - shape[axis], 0, skipped);
      from += ((first + (rest % shape[axis])) % array.shape[axis]) * strides[axis];
    }
    result.values.push_back(array.values[from]);
  }
  return result;
}

void remove_linked_axes(Proposals& p) {
  const Links links(p.program, p.expected, p.conventions);
  for (const auto& group : longest_of_each_group(p.program, links)) {
    const Removal removal(links, group.first);
    vary_shapes(p, [&](Program& v) { removal.apply(v, false); });
    p.vary([&](Program& v) { removal.apply(v, true); });
  }
}

void lower_linked_axis(Proposals& p, TensorId id, Index axis, Index extent) {
  const Links links(p.program, p.expected, p.conventions);
  propose_extent(p, extent, [&](Axis each) { return links.root(each) == links.root({id, axis}); });
}

void make_all_small(Proposals& p) {
  for (const Index lower : {2, 3}) propose_extent(p, lower, [](Axis) { return true; });
}

void lower_linked_axes(Proposals& p) {
  remove_linked_axes(p);
  const Links links(p.program, p.expected, p.conventions);
  for (const auto& group : longest_of_each_group(p.program, links)) {
    for (const Index lower : lower_extents(group.second)) {
      propose_extent(p, lower, [&](Axis axis) { return links.root(axis) == group.first; });
    }
  }
  make_all_small(p);
}

void flatten_inputs(Proposals& p) {
  vary_shapes(p, [](Program& v) {
    for (Input& input : v.inputs)
      input.data.shape =
          input.data.values.size() == 1 ? Shape() : Shape{std::ssize(input.data.values)};
    for (Step& step : v.steps) step.axes.reset();
  });
}

void lower_single_axes(Proposals& p) {
  constexpr std::size_t most_inputs = 8;
  for (std::size_t i = 0; i < std::min(p.program.inputs.size(), most_inputs); ++i) {
    const Input& input = p.program.inputs[i];
    for (Index axis = 0; axis < std::ssize(input.data.shape); ++axis) {
      vary_shapes(p, [&](Program& v) {
        Shape shape = input.data.shape;
        shape[axis] = 1;
        v.inputs[i].data = resized(input.data, shape);
        v.inputs[i].data.shape.erase(v.inputs[i].data.shape.begin() + axis);
      });
      for (const Index lower : lower_extents(input.data.shape[axis])) {
        propose_extent(p, lower, [&](Axis each) { return each == Axis{input.id, axis}; });
      }
    }
  }
  // A fault that needs many elements may need no more than one axis.
  for (const Shape& shape : {Shape{element_count(p.expected.tensors.back().shape)}, Shape{}}) {
    vary_shapes(p, [&](Program& v) {
      if (v.inputs.size() != 2) return;
      v.inputs[0].data = resized(v.inputs[0].data, shape);
      v.inputs[1].data =
          resized(v.inputs[1].data,
                  shape.empty() ? Shape{element_count(p.expected.tensors.back().shape)} : Shape{});
    });
  }
  flatten_inputs(p);
}

// A bound that lies just outside its axis must move with the axis's end.
void lower_with_slices(Proposals& p) {
  if (p.program.inputs.size() != 1 || !p.program.uses(every::op_with(Role::subscripts))) return;
  const auto nearer = [](Index bound) { return bound - std::clamp<Index>(bound / 2, -1, 1); };
  vary_shapes(p, [&](Program& v) {
    Shape shape = v.inputs[0].data.shape;
    for (Index& extent : shape) extent -= extent > 1 ? 1 : 0;
    v.inputs[0].data = resized(v.inputs[0].data, shape);
    for (Step& step : v.steps) {
      for (Subscript& each : step.at) {
        each.position = nearer(each.position);
        if (each.start) each.start = nearer(*each.start);
        if (each.stop) each.stop = nearer(*each.stop);
      }
    }
  });
}

// A fault that needs a high rank may not depend on which axis is long.
void reorder_axes(Proposals& p) {
  if (p.program.inputs.size() > 3 || p.program.input_elements() > 64) return;
  for (std::size_t i = 0; i < p.program.inputs.size(); ++i) {
    const Shape& shape = p.program.inputs[i].data.shape;
    for (std::size_t axis = 0; axis < shape.size() && shape.size() > 2; ++axis) {
      for (const Index extent : {0, 2}) {
        Shape lone(shape.size(), 1);
        lone[axis] = extent;
        vary_shapes(p, [&](Program& v) { v.inputs[i].data = resized(v.inputs[i].data, lone); });
      }
    }
    for (std::size_t axis = 1; axis < shape.size(); ++axis) {
      if (shape[axis - 1] > shape[axis])
        vary_shapes(p, [&](Program& v) {
          std::swap(v.inputs[i].data.shape[axis - 1], v.inputs[i].data.shape[axis]);
        });
    }
  }
}

// Small changes can end in different local minima. Trying every tiny shape brings them all to the
// same one.
void try_tiny_shapes(Proposals& p) {
  static const std::vector<Shape> tiny{{},     {1},    {0}, {2},    {1, 1}, {3},    {1, 2}, {2, 1},
                                       {0, 2}, {2, 0}, {4}, {2, 2}, {1, 3}, {3, 1}, {2, 3}, {3, 2}};
  const std::size_t inputs = p.program.inputs.size();
  if (inputs == 0 || inputs > 2 || p.program.steps.empty() || p.program.steps.size() > 4) return;
  for (const Shape& first : tiny) {
    for (const Shape& last : inputs == 1 ? std::span(&first, 1) : std::span(tiny)) {
      if (element_count(first) + (inputs == 1 ? 0 : element_count(last)) >
          p.program.input_elements())
        continue;
      vary_shapes(p, [&](Program& v) {
        v.inputs.front().data = resized(v.inputs.front().data, first);
        v.inputs.back().data = resized(v.inputs.back().data, last);
      });
      if (inputs > 1 || !schema_of(p.program.steps.front().op).has(Role::reduced_axes)) continue;
      const Program base = p.variations.back();
      for (const auto& axes :
           std::initializer_list<std::optional<Axes>>{std::nullopt, Axes{0}, Axes{1}}) {
        p.variations.emplace_back(base).steps.front().axes = axes;
      }
    }
  }
}

}  // namespace tensorcheck
