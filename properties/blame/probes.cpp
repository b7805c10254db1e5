#include "properties/blame/probes.hpp"

#include <set>

#include "program/steps.hpp"
#include "properties/generate/attributes.hpp"

namespace tensorcheck {

Program valid_twin(const Step& refused, const Expectation& expected) {
  Program twin;
  Step step{.op = refused.op, .args = refused.args, .dtype = refused.dtype};
  const Shape shape = set_plain_attributes(step);
  for (Arg& arg : step.args) {
    if (arg.is_scalar()) {
      arg.scalar = 1;
      continue;
    }
    const DType dtype = expected.tensors[arg.tensor].dtype;
    arg.tensor = twin.new_tensor();
    twin.inputs.push_back({arg.tensor, {dtype, shape, std::vector<Real>(element_count(shape), 1)}});
  }
  name_results(twin, step);
  twin.steps.push_back(step);
  return twin;
}

Program gradient_probe(const Program& program, std::size_t position, Array upstream_gradient,
                       TensorId output) {
  Program probe = program.prefix(position + 1);
  std::erase_if(probe.steps,
                [](const Step& step) { return is_backward(step) || clears_gradient(step); });
  const TensorId upstream_id = probe.new_tensor();
  probe.steps.push_back(steps::backward(output, upstream_id));
  for (const Input& input : program.inputs) {
    if (input.requires_grad) probe.steps.push_back(steps::grad(probe.new_tensor(), input.id));
  }
  probe.inputs.push_back({upstream_id, std::move(upstream_gradient)});
  return probe;
}

Program lone_derivative(const Step& step, TensorId output, const Expectation& expected) {
  Program alone;
  Step copy = step;
  for (Arg& arg : copy.args) {
    if (arg.is_scalar()) continue;
    const Tensor& operand = expected.tensors[arg.tensor];
    arg.tensor = alone.new_tensor();
    alone.inputs.push_back({arg.tensor, operand.to_array(), operand.has_gradient});
  }
  name_results(alone, copy);
  alone.steps.push_back(std::move(copy));
  return gradient_probe(alone, 0, plain_upstream(expected.tensors[output]),
                        result_like(alone.steps[0], step, output));
}

Array plain_upstream(const Tensor& output) {
  Array upstream_gradient{output.dtype, output.shape, {}};
  for (Index i = 0; i < output.size(); ++i)
    upstream_gradient.values.push_back(static_cast<Real>(1 + (i % 7)));
  return upstream_gradient;
}

std::optional<Array> gradient_into(TensorId id, const Trial& trial,
                                   const Conventions& conventions) {
  Program cut = std::get<Program>(trial.content);
  for (Step& step : cut.steps) {
    if (step.more_outs.empty() || !step.defines(id)) continue;
    std::vector<TensorId> outs = step.outs();  // Later steps may need its other results.
    std::ranges::replace(outs, id, cut.new_tensor());
    step.set_outs(outs);
  }
  std::erase_if(cut.steps, [&](const Step& step) { return step.out == id; });
  cut.inputs.push_back({id, trial.expected.tensors[id].to_array(), true});
  const TensorId out = cut.new_tensor();
  cut.steps.push_back(steps::grad(out, id));
  try {
    const Expectation expected = evaluate(cut, conventions);
    if (expected.refusal) return std::nullopt;
    Array gradient = expected.tensors[out].to_array();
    if (std::ranges::all_of(gradient.values, [](Real x) { return std::isfinite(x); }))
      return gradient;
    return std::nullopt;
  } catch (const Unspecified&) {
    return std::nullopt;
  }
}

Program view_probe(const Program& program, const Expectation& expected, const Capabilities& can) {
  Program probe{.names = program.names};
  std::set<TensorId> defined;
  for (Step step : program.steps) {
    if (!is_view(step) || !expected.tensors[step.out].storage) continue;
    step.lazy = false;
    const TensorId base = step.args[0].tensor;
    defined.insert(step.out);
    if (defined.insert(base).second) {
      const Tensor& tensor = expected.tensors[base];
      const bool too_few_values =
          tensor.dtype == DType::boolean && can.dtypes(step.op).contains(DType::float64);
      const Input* original = program.input(base);
      Input input{base,
                  {too_few_values ? DType::float64 : tensor.dtype, tensor.shape, {}},
                  false,
                  original == nullptr ? Hints() : original->hints};
      const Index period = input.data.dtype == DType::boolean ? 2 : 127;
      for (Index i = 0; i < tensor.size(); ++i)
        input.data.values.push_back(static_cast<Real>(i % period));
      probe.inputs.push_back(std::move(input));
    }
    probe.steps.push_back(std::move(step));
  }
  return probe;
}

}  // namespace tensorcheck
