#include "properties/judge/reference_backend.hpp"

#include <tensorcheck/accumulation.hpp>

#include "properties/judge/judge.hpp"
#include "reference/engine/sampler.hpp"

namespace tensorcheck {
namespace {

void round_in_place(const Tensor& tensor) { copy_into(tensor, Tensor::from(tensor.to_array())); }

std::vector<TensorId> stored_by(const Step& step) {
  std::vector<TensorId> ids = step.lazy || is_view(step) ? std::vector<TensorId>() : step.outs();
  if (is_write(step)) ids.push_back(target_of(step));
  for (const Arg& arg : step.args) {
    if (is_call(step)) ids.push_back(arg.tensor);
  }
  return ids;
}

Array joined(const Observation& observation, const std::vector<TensorId>& ids, DType dtype) {
  Array result{dtype, {}, {}};
  for (const TensorId id : ids) {
    const Array part = observation.tensors[id].value_or(Array());
    result.values.insert(result.values.end(), part.values.begin(), part.values.end());
  }
  result.shape = {std::ssize(result.values)};
  return result;
}

}  // namespace

ReferenceBackend::ReferenceBackend()
    : declaration_{.name = "reference", .version = TENSORCHECK_VERSION} {
  Capabilities& can = declaration_.capabilities;
  can.allow(OpSet::all(), DTypeSet::all());
  can.mixed_dtypes = OpSet::all();
  for (const Op op : OpSet::all().members()) can.into.insert_if(takes_into(op), op);
  can.lazy_steps = can.recorded_writes = can.writes_in_transforms = true;
  can.max_rank = limits::rank;
  can.training = {float_dtypes, training_options};
}

Observation ReferenceBackend::execute(const Program& program) {
  const auto take_and_round = [this](Engine& engine, const Step& step) {
    const std::size_t before = engine.tensors().size();
    take(engine, step);
    for (const TensorId id : stored_by(step)) round_in_place(engine.tensor(id));
    // A derivative may compare a call's result with what it came from, as that of `max` does.
    for (std::size_t id = before; is_call(step) && id < engine.tensors().size(); ++id) {
      if (engine.tensors()[id].storage) round_in_place(engine.tensors()[id]);
    }
  };
  // The midpoint of a bound that has grown wide is no longer the true result.
  Sampler exact(Sampler::Rounding::none, 0);
  Engine engine(declaration_.conventions, {.inside = take_and_round, .sampler = &exact});
  engine.load_inputs(program);
  Observation observation;
  try {
    for (const Step& step : program.steps) {
      ++observation.step;
      take_and_round(engine, step);
    }
  } catch (const std::runtime_error& error) {
    observation.outcome = Outcome::refused;
    observation.message = error.what();
  }
  for (TensorId id = 0; id < std::ssize(program.names); ++id) {
    const Tensor& tensor = engine.tensor(id);
    observation.tensors.push_back(tensor.storage ? std::optional(tensor.to_array()) : std::nullopt);
  }
  return observation;
}

Observation ReferenceBackend::train_under(const Training& training,
                                          const Conventions& conventions) {
  const LoweredTraining lowered = lower(training, conventions);
  Observation steps = execute(lowered.program);
  if (steps.outcome != Outcome::completed) return steps;
  Observation observation{.tensors = {joined(steps, lowered.parameters, training.dtype)}};
  for (const auto& gradient : lowered.gradients)
    observation.tensors.emplace_back(joined(steps, gradient, training.dtype));
  return observation;
}

Observation ReferenceBackend::run(const Case& content) {
  const auto* program = std::get_if<Program>(&content);
  return program != nullptr ? execute(*program) : train(std::get<Training>(content));
}

}  // namespace tensorcheck
