#include <fmt/format.h>

#include <tensorcheck/engine.hpp>
#include <tensorcheck/error.hpp>
#include <tensorcheck/formula.hpp>

#include "program/functions.hpp"

namespace tensorcheck {
namespace {

/// Records steps and computes nothing, since a formula holds for any operands.
class Tracer : public Engine {
 public:
  explicit Tracer(Recorder& recorder)
      : Engine(default_conventions(), {.recorder = &recorder}), recorder_(&recorder) {}

  [[nodiscard]] bool evaluates() const override { return false; }

  Value take(const Step& step) override {
    std::vector<TensorId> outs(schema_of(step.op).results);
    for (TensorId& id : outs) id = hold({}).arg.tensor;
    Step named = step;
    named.set_outs(outs);
    recorder_->note(*this, std::move(named));
    return {*this, outs.empty() ? no_tensor : outs.front()};
  }

 private:
  Recorder* recorder_;
};

}  // namespace

FunctionDef Formula::traced() const {
  Recorder recorder;
  Tracer engine(recorder);
  FunctionDef function;
  std::vector<Value> operands;
  operands.reserve(arity_);
  for (std::size_t i = 0; i < arity_; ++i)
    function.params.push_back(operands.emplace_back(engine.hold({})).arg.tensor);
  const Value result = apply_(operands);
  if (result.engine == &engine) function.returns = {result.arg.tensor};
  function.body = std::move(recorder.program);
  function.body.names.resize(engine.tensors().size());
  for (std::size_t i = 0; i < function.body.names.size(); ++i)
    function.body.names[i] = short_name(i);
  return function;
}

UserOp define_op(std::string name, const Formula& formula, UserOp terms) {
  if (name.empty()) throw InputError("an op needs a name");
  FunctionDef definition = formula.traced();
  definition.name = std::move(name);
  definition.kernel = true;
  terms.definition = std::make_shared<const FunctionDef>(std::move(definition));
  return terms;
}

Value call_op(const UserOp& op, std::initializer_list<Value> operands) {
  if (!op.definition) throw InputError("a user's op needs a definition, as from define_op");
  return call(call_of(op.definition), operands);
}

Program program_of(const std::vector<Given>& inputs, const Formula& formula) {
  FunctionDef function = formula.traced();
  if (inputs.size() != function.params.size()) {
    throw InputError(fmt::format("the formula takes {} values, and {} inputs are given",
                                 function.params.size(), inputs.size()));
  }
  Program& program = function.body;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    Array& data =
        program.inputs
            .emplace_back(Input{function.params[i], inputs[i].data, inputs[i].requires_grad})
            .data;
    for (Real& value : data.values)
      value = is_float(data.dtype) ? round_to(data.dtype, value) : value;
  }
  validate(program);
  return std::move(program);
}

}  // namespace tensorcheck
