// Passes that make steps fewer or plainer.

#include "program/steps.hpp"

#include "properties/shrink/attributes.hpp"

namespace tensorcheck {
namespace {

/// Past this many steps, only the passes that remove many at once run.
constexpr std::size_t many_steps = 40;
constexpr std::size_t many_arguments = 8;

/// Removes the steps from `first` up to `last`, and every step that needs one of them.
void remove_steps(Program& program, std::size_t first, std::size_t last) {
  std::vector<bool> gone(program.names.size());
  std::vector<Step> kept;
  for (std::size_t i = 0; i < program.steps.size(); ++i) {
    const Step& step = program.steps[i];
    const bool orphaned = std::ranges::any_of(
        step.args, [&](const Arg& arg) { return !arg.is_scalar() && gone[arg.tensor]; });
    if ((i < first || i >= last) && !orphaned) {
      kept.push_back(step);
    } else {
      for (const TensorId id : step.outs()) gone[id] = true;
    }
  }
  program.steps = std::move(kept);
  program = program.prefix(program.steps.size());
}

/// How the steps use each tensor.
struct Usage {
  bool at_all = false;
  bool as_operand = false;  ///< Of a forward step.
  bool as_upstream = false;
};

std::vector<Usage> usage_in(const Program& program) {
  std::vector<Usage> usage(program.names.size());
  for (const Step& step : program.steps) {
    for (const Arg& arg : step.args) {
      if (arg.is_scalar()) continue;
      usage[arg.tensor].at_all = true;
      usage[arg.tensor].as_operand |= !is_autograd(step);
    }
    if (is_backward(step) && step.args.size() == 2) usage[step.args[1].tensor].as_upstream = true;
  }
  return usage;
}

/// The program from step `first` on, with all that came before as inputs.
Program suffix(const Proposals& p, std::size_t first) {
  Program before = p.program;
  before.steps.resize(first);
  const Expectation state = evaluate(before, p.conventions);
  Program result{
      .names = p.program.names,
      .steps = {p.program.steps.begin() + static_cast<Index>(first), p.program.steps.end()}};
  const std::vector<Usage> usage = usage_in(result);
  const std::vector<const Input*> originals = inputs_by_id(p.program);
  const bool differentiates = has_backward(result);
  for (TensorId id = 0; id < std::ssize(state.tensors); ++id) {
    if (!state.tensors[id].storage || !usage[id].at_all) continue;
    Input& input =
        result.inputs.emplace_back(originals[id] != nullptr ? *originals[id] : Input{.id = id});
    input.data = state.tensors[id].to_array();
    // The result of an earlier step becomes a leaf, whose gradient is asked for at the end.
    if (originals[id] != nullptr || !differentiates || !is_float(input.data.dtype) ||
        usage[id].as_upstream)
      continue;
    input.requires_grad = true;
    result.steps.push_back(steps::grad(result.new_tensor(), id));
  }
  // Gradients of leaves that now feed nothing only take up room.
  std::erase_if(result.steps, [&](const Step& step) {
    return reads_gradient(step) && !usage[step.args[0].tensor].as_operand;
  });
  return result;
}

/// The first op that takes the same operands and attributes.
Op plainest_like(Op op) {
  const Schema& own = schema_of(op);
  return every::op_where([&](const OpEntry& other) {
           return other.family == own.family && other.schema.attributes == own.attributes &&
                  other.schema.operands.size() == own.operands.size() &&
                  other.schema.results == own.results;
         })
      .members()
      .front();
}

/// Tries to change half of them at once, and then fewer.
void drop_arguments(Proposals& p, std::size_t i) {
  const Index count = std::ssize(p.program.steps[i].args);
  for (Index size = count / 2; size > 0 && count / size <= 2 * static_cast<Index>(many_arguments);
       size /= 2) {
    for (Index end = count; end >= size; end -= size)
      p.vary_step(i, [&](Step& own) {
        own.args.erase(own.args.begin() + end - size, own.args.begin() + end);
      });
  }
}

/// Of many arguments, few need to differ.
void repeat_arguments(Proposals& p, std::size_t i) {
  const std::size_t count = p.program.steps[i].args.size();
  for (std::size_t k = 1; k < count && count > many_arguments && k <= many_steps; ++k)
    p.vary_step(i, [&](Step& own) { own.args[k] = own.args[k - 1]; });
}

/// Towards `a[...] = 1`, into the first tensor that shows the fault.
void simplify_write(Proposals& p, std::size_t i) {
  p.vary([&](Program& v) {
    Step& own = v.steps[i];
    if (!is_into(own)) own.op = steps::assignment_like(own.op);
    if (!is_into(own)) return;
    own = without_into(own);
    own.out = v.new_tensor();
  });
  for (TensorId id = 0; id < std::ssize(p.program.names) && p.program.steps.size() <= 4; ++id) {
    p.vary([&](Program& v) {
      v.steps[i] = steps::fill_with_ones(id);
      for (Input& input : v.inputs) std::ranges::fill(input.data.values, 0);
    });
  }
}

/// The plainest views with this shape, each with the shape of the input that it needs.
std::vector<std::pair<Step, Shape>> plain_views(const Shape& shape) {
  std::vector<std::pair<Step, Shape>> views{{steps::index({Subscript::ellipsis()}), shape}};
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    const auto sliced = [&](const Subscript& slice, Index extent) {
      auto& [step, base] =
          views.emplace_back(steps::index(std::vector(axis, Subscript::slice())), shape);
      step.at.push_back(slice);
      base[axis] = extent;
    };
    sliced(Subscript::slice(), shape[axis]);
    sliced(Subscript::slice({}, {}, -1), shape[axis]);
    sliced(Subscript::slice(1), shape[axis] + 1);
    sliced(Subscript::slice({}, -1), shape[axis] + 1);
    sliced(Subscript::slice({}, {}, 2), std::max<Index>((2 * shape[axis]) - 1, 0));
  }
  if (shape.size() == 2) views.emplace_back(steps::permute({1, 0}), Shape{shape[1], shape[0]});
  views.emplace_back(steps::broadcast(shape), Shape{});
  if (shape.size() == 2) views.emplace_back(steps::broadcast(shape), Shape{shape[1]});
  return views;
}

}  // namespace

void drop_quarters(Proposals& p) {
  const std::size_t count = p.program.steps.size();
  if (count <= 4 * many_steps) return;
  for (const std::size_t first : {count / 4, count / 2})
    p.vary([&](Program& v) { remove_steps(v, first, first + (count / 4)); });
}

void cut_off_early_steps(Proposals& p) {
  const std::size_t count = p.program.steps.size();
  for (std::size_t left = 1; left < count; left = left < 6 ? left + 1 : left * 2)
    p.vary([&](Program& v) { v = suffix(p, count - left); });
}

void drop_steps(Proposals& p) {
  const std::size_t count = p.program.steps.size();
  for (std::size_t size = std::max<std::size_t>(count / 2, 1);
       size > 0 && count / size <= 2 * many_steps; size /= 2) {
    for (std::size_t first = 0; first < count; first += size)
      p.vary([&](Program& v) { remove_steps(v, first, first + size); });
  }
  for (std::size_t i = 0; i < p.program.inputs.size() && count == 0; ++i) {
    p.vary([&](Program& v) { v.inputs = {p.program.inputs[i]}; });
  }
}

void bypass_steps(Proposals& p) {
  for (std::size_t i = 0; i < p.program.steps.size();
       i += 1 + (p.program.steps.size() / many_steps)) {
    const Step& step = p.program.steps[i];
    if (step.out == no_tensor || !p.expected.tensors[step.out].storage) continue;
    const auto erase = [&](Program& v) { v.steps.erase(v.steps.begin() + static_cast<Index>(i)); };
    p.vary([&](Program& v) {
      for (const TensorId id : step.outs())
        v.inputs.push_back({id, p.expected.tensors[id].to_array()});
      erase(v);
    });
    for (const Arg& arg : step.args) {
      p.vary([&](Program& v) {
        erase(v);
        for (const TensorId id : step.outs()) redirect(v, id, arg);
      });
    }
  }
}

void simplify_arguments(Proposals& p) {
  if (p.program.steps.size() > many_steps) return;
  for (std::size_t i = 0; i < p.program.steps.size(); ++i) {
    const Step& step = p.program.steps[i];
    if (schema_of(step.op).operands.back().count != Operand::Count::one && !has_key(step) &&
        !is_into(step)) {
      drop_arguments(p, i);
      repeat_arguments(p, i);
    }
    if (step.args.size() > 1)
      p.vary_step(i, [](Step& own) { std::swap(own.args.end()[-1], own.args.end()[-2]); });
    if (is_write(step)) simplify_write(p, i);
    for (std::size_t k = 0;
         k < step.args.size() && step.args.size() > 1 && step.args.size() <= many_arguments; ++k) {
      for (const Arg& other : step.args) {
        p.vary_step(i, [&](Step& own) { own.args[k] = other; });
        p.revalue();
      }
      for (const Real value : {0, 1, 2, 3, -1}) {
        p.vary_step(i, [&](Step& own) { own.args[k] = Arg::integer(value); });
        if (value == 0) p.revalue();
      }
      for (const Real value : {0.0, 1.0, 0.5, 0.1})
        p.vary_step(i, [&](Step& own) { own.args[k] = Arg::floating(value); });
      if (const Input* input = p.program.input(step.args[k].tensor);
          input != nullptr && !input->data.values.empty()) {
        p.vary_step(i, [&](Step& own) {
          own.args[k] = {.is_float = is_float(input->data.dtype), .scalar = input->data.values[0]};
        });
      }
    }
  }
}

void simplify_attributes(Proposals& p) {
  for (std::size_t i = 0; i < p.program.inputs.size() && i < many_steps; ++i) {
    if (!p.program.inputs[i].hints.empty()) p.vary([&](Program& v) { v.inputs[i].hints.clear(); });
    if (p.program.inputs[i].requires_grad)
      p.vary([&](Program& v) { v.inputs[i].requires_grad = false; });
  }
  for (std::size_t i = 0; i < p.program.steps.size() && i < many_steps; ++i) {
    const Step& step = p.program.steps[i];
    if (!step.hints.empty()) p.vary_step(i, [](Step& own) { own.hints.clear(); });
    if (step.lazy) p.vary_step(i, [](Step& own) { own.lazy = false; });
    if (every::computation.contains(step.op))
      p.vary_step(i, [](Step& own) { own.op = plainest_like(own.op); });
    propose_simpler_attributes(p, i);
  }
}

void replace_views(Proposals& p) {
  for (std::size_t i = 0; i < p.program.steps.size() && i < many_steps; ++i) {
    const Step& step = p.program.steps[i];
    if (!is_view(step) || !p.expected.tensors[step.out].storage) continue;
    const Array shown = p.expected.tensors[step.out].to_array();
    const Input* original = p.program.input(step.args[0].tensor);
    auto views = plain_views(shown.shape);
    for (const Shape& tiny : p.program.steps.size() <= 3 ? std::vector<Shape>{{1}, {2}, {3}, {2, 2}}
                                                         : std::vector<Shape>{}) {
      std::ranges::move(plain_views(tiny), std::back_inserter(views));
    }
    for (const auto& view : views) {
      p.vary([&](Program& v) {
        // In place of the old input, so that its gradient is still asked for, or else beside it.
        Input& base = original != nullptr ? v.inputs[original - p.program.inputs.data()]
                                          : v.inputs.emplace_back(Input{v.new_tensor()});
        base.data = resized(shown, view.second);
        v.steps[i] = view.first;
        v.steps[i].out = step.out;
        v.steps[i].args = {Arg::of(base.id)};
        v = v.prefix(v.steps.size());
      });
      p.revalue();
    }
  }
}

}  // namespace tensorcheck
