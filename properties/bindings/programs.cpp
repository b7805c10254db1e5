// The generators of arrays and programs, which shrink as the suites' own cases do.

#include <tensorcheck/rapidcheck.hpp>

#include "properties/generate/values.hpp"
#include "properties/shrink/candidates.hpp"
#include "properties/shrink/order.hpp"
#include "properties/suites/suites.hpp"

namespace tensorcheck::gen {
namespace {

/// The conventions must outlive the generator. Shrinks that `keeps` rejects are skipped.
template <class Keeps>
rc::Shrinkable<Program> shrinking(Program program, const Conventions& conventions,
                                  const Keeps& keeps) {
  const auto as_program = [](Case&& each) { return std::get<Program>(std::move(each)); };
  return *rc::shrinkable::filter(
      rc::shrinkable::map(shrinkable(std::move(program), conventions), as_program), keeps);
}

rc::Gen<Array> array_in(const std::vector<Regime>& regimes, DType dtype, const Shape& shape) {
  check_shape(shape);
  const auto keeps = [=](const Program& each) {
    if (each.inputs.size() != 1) return false;
    const Array& data = each.inputs[0].data;
    const bool finite = std::ranges::all_of(data.values, [](Real x) { return std::isfinite(x); });
    return data.dtype == dtype && data.shape == shape && (finite || regimes[0] == Regime::special);
  };
  return [=](const rc::Random& random, int /*size*/) {
    Dice dice(random);
    const Regime regime = dice.pick(regimes);
    const Input input{
        0, {dtype, shape, draw_values(dice, regime, Domain::any, dtype, element_count(shape))}};
    return rc::shrinkable::map(
        shrinking({.names = {"a"}, .inputs = {input}}, Engine::default_conventions(), keeps),
        [](Program&& each) { return std::move(each.inputs[0].data); });
  };
}

std::vector<const Property*> properties_among(const std::vector<std::string>& suites) {
  std::vector<const Property*> properties = select_properties(suites);
  std::erase_if(properties, [&](const Property* each) {
    return suites.empty() &&
           (each->default_cases < longer_cases / 4 || each->name.ends_with("/refusals"));
  });
  return properties;
}

/// A case of any of the properties. Throws a GenerationFailure if none has a case for the backend.
Trial draw_program(std::vector<const Property*> properties, const Declaration& backend,
                   bool may_refuse, Dice& dice) {
  std::string obstacle = "it takes no programs";
  while (!properties.empty()) {
    const auto chosen = properties.begin() + dice.below(std::ssize(properties));
    try {
      Trial trial = draw_case(**chosen, backend, dice.bits(), 0)->front();
      if (std::holds_alternative<Program>(trial.content) && (may_refuse || !trial.expected.refusal))
        return trial;
    } catch (const Unsupported& cause) {
      obstacle = cause.what();
    }
    properties.erase(chosen);
  }
  throw rc::GenerationFailure("there is no such program for the backend: " + obstacle);
}

/// Whether the program has a verdict on the backend, and if so whether that is a refusal.
std::optional<bool> must_refuse(const Program& program, const Declaration& backend) {
  try {
    return trial_as_is(program, backend).expected.refusal.has_value();
  } catch (const std::runtime_error&) {  // Unspecified, unsupported, or past a limit.
    return std::nullopt;
  }
}

}  // namespace

rc::Gen<Array> array(DType dtype, const Shape& shape) {
  return array_in({Regime::exact, Regime::bounded}, dtype, shape);
}
rc::Gen<Array> special_array(DType dtype, const Shape& shape) {
  return array_in({Regime::special}, dtype, shape);
}

rc::Gen<Program> program(const Declaration& backend, const std::vector<std::string>& suites) {
  return [own = std::make_shared<const Declaration>(backend), properties = properties_among(suites),
          may_refuse = !suites.empty()](const rc::Random& random, int /*size*/) {
    Dice dice(random);
    const Trial trial = draw_program(properties, *own, may_refuse, dice);
    const auto keeps = [own, refused = trial.expected.refusal.has_value()](const Program& each) {
      return !each.steps.empty() && must_refuse(each, *own) == refused;
    };
    return shrinking(canonical(std::get<Program>(trial.content)), own->conventions, keeps);
  };
}

rc::Gen<Program> program(const Adapter& backend, const std::vector<std::string>& suites) {
  return program(backend.declaration(), suites);
}

rc::Gen<Program> program(OpSet ops, DTypeSet dtypes) {
  Declaration backend;
  backend.capabilities.allow(ops, dtypes);
  backend.capabilities.mixed_dtypes = ops;
  return program(backend);
}

rc::Gen<Program> program() { return program(OpSet::all()); }

}  // namespace tensorcheck::gen
