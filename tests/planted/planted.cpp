#include "tests/planted/planted.hpp"

#include <tensorcheck/core/broadcast.hpp>

#include "properties/judge/judge.hpp"

namespace tensorcheck::planted {

bool Site::is(Op op) const {
  return step.op == op && std::ranges::none_of(step.args, &Arg::is_scalar);
}

bool Site::is(Op op, DType dtype) const {
  return is(op) && std::ranges::all_of(step.args, [&](const Arg& arg) {
           return engine.tensor(arg.tensor).dtype == dtype;
         });
}

Value Site::value(std::size_t i) const {
  Value result;
  result.arg = step.args[i];
  result.engine = result.arg.is_scalar() ? nullptr : &engine;
  return result;
}

Tensor& Site::take(const Step& changed) {
  taken_ = true;
  engine.take(changed);
  return const_cast<Tensor&>(
      engine.tensor(target_of(step) == no_tensor ? step.args[0].tensor : target_of(step)));
}

Tensor& Site::take_with(std::size_t i, Tensor operand) {
  // A tensor with a gradient is left alone, so that the fault is one of the forward step only.
  if (engine.requires_grad(step.args[i].tensor)) return take();
  Step changed = step;
  changed.args[i] = engine.hold(std::move(operand)).arg;
  return take(changed);
}

void Site::corrupt(const std::function<Real(Index, Real)>& change) {
  Index position = 0;
  update(take(), [&](const Ball& each) { return Ball{change(position++, each.mid)}; });
}

void Site::map(const std::function<Real(Real, Real)>& function) {
  const Shape shape = broadcast_shapes(operand().shape, operand(step.args.size() - 1).shape);
  const std::vector<Real> a = broadcast_view(operand(), shape).to_array().values;
  const std::vector<Real> b =
      broadcast_view(operand(step.args.size() - 1), shape).to_array().values;
  corrupt([&](Index i, Real) { return function(a[i], b[i]); });
}

void Site::fold(const std::function<Real(std::vector<Real>)>& function) {
  Shape kept = operand().shape;
  for (const Index axis : reduced_axes(step, operand().rank(), engine.conventions()))
    kept[axis] = 1;
  std::vector<std::vector<Real>> lanes(element_count(kept));
  const Tensor lane_of = broadcast_view(Tensor::zeros(DType::int64, kept), operand().shape);
  auto lane = lane_of.begin();
  for (const Real element : values()) {
    lanes[lane.position()].push_back(element);
    ++lane;
  }
  corrupt([&](Index i, Real right) { return lanes[i].empty() ? right : function(lanes[i]); });
}

void Site::along(const std::function<std::vector<Real>(std::vector<Real>)>& function) {
  const Tensor& result = take();
  const Axes axis{resolve_axis(step.axis, result.rank(), rule::bad_axes)};
  const std::vector<Real> all = with_axes_last(operand(), axis).to_array().values;
  const Tensor lanes = with_axes_last(result, axis);
  auto out = lanes.begin();
  for (auto first = all.begin(); first != all.end(); first += lanes.shape.back()) {
    for (const Real value : function({first, first + lanes.shape.back()})) {
      out.set({value});
      ++out;
    }
  }
}

void Site::differentiate_as(const std::function<Value()>& expression) {
  if (std::ranges::none_of(step.args,
                           [&](const Arg& arg) { return engine.requires_grad(arg.tensor); }))
    return;
  Step unnamed = step;
  unnamed.out = no_tensor;
  const Value right = engine.take(unnamed);
  if (!engine.requires_grad(right.arg.tensor)) return;
  const Value other = broadcast_to(astype(expression(), right.dtype()), right.shape());
  copy_into(take({.op = Op::copy, .out = step.out, .args = {other.arg}}), right.tensor());
}

std::vector<Plant> all_faults() {
  std::vector<Plant> all;
  for (const auto group :
       {indexing_faults(), numeric_faults(), sharing_faults(), gradient_faults(), axis_faults(),
        function_faults(), size_faults(), transform_faults(), array_api_faults(), window_faults()})
    all.insert(all.end(), group.begin(), group.end());
  return all;
}

PlantedBackend::PlantedBackend(const Plant& plant) : plant_(plant) {
  declaration().name = plant.name;
  declaration().capabilities.max_rank = 8;
  if (plant.declare != nullptr) plant.declare(declaration().conventions);
  if (plant.in_training == nullptr) declaration().capabilities.training = {};
}

void PlantedBackend::take(Engine& engine, const Step& step) {
  Site site(engine, step);
  if (plant_.at_step != nullptr) plant_.at_step(site);
  if (!site.taken()) site.take();
}

Observation PlantedBackend::train(const Training& training) {
  Training changed = training;
  Conventions conventions = declaration().conventions;
  plant_.in_training(changed, conventions);
  try {
    Observation observation = train_under(changed, conventions);
    observation.tensors.resize(1);
    return observation;
  } catch (const Unspecified&) {  // As with the mean of a fully masked micro-batch.
    return {.tensors = {Array{training.dtype,
                              {training.parameter_count()},
                              std::vector(training.weights.size(), not_a_number)}}};
  }
}

void add_real_known_faults(Declaration& declaration) {
  for (const std::string library : {"libtorch", "xtensor"}) {
    for (KnownFault& fault : read_known_faults(TENSORCHECK_SOURCE "/adapters/" + library +
                                               "/faults/known-faults.json")) {
      fault.since = fault.until = "";
      declaration.known_faults.push_back(std::move(fault));
    }
  }
}

}  // namespace tensorcheck::planted
