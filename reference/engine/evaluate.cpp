#include <tensorcheck/error.hpp>
#include <tensorcheck/evaluate.hpp>

#include "program/schema.hpp"

namespace tensorcheck {
namespace {

std::string place(const Program& program, std::size_t step) {
  return "steps[" + std::to_string(step) + "] (" +
         std::string(is_call(program.steps[step]) ? "call" : op_name(program.steps[step])) + "): ";
}

std::optional<ExpectedRefusal> run(const Program& program, Engine& engine,
                                   std::vector<std::size_t>& refusable) {
  engine.load_inputs(program);
  for (std::size_t i = 0; i < program.steps.size(); ++i) {
    try {
      const Index passed = engine.passed_writes();
      engine.take(program.steps[i]);
      if (engine.passed_writes() > passed) refusable.push_back(i);
      if (program.is_format_1 && engine.needs_recorded_writes())
        throw Unspecified("in format 1, no gradient flows through a write, or past one");
    } catch (const Refusal& refusal) {
      if (program.steps[i].lazy)
        throw Unspecified(place(program, i) + "a lazy step must be refused, now or later");
      return ExpectedRefusal{
          i, refusal.rule, refusal.what(),
          on_error(refusal.rule, inner_op(program.steps[i]), engine.conventions())};
    } catch (const Unspecified& cause) {
      throw Unspecified(place(program, i) + cause.what());
    } catch (const InputError& cause) {
      throw InputError(place(program, i) + cause.what());
    }
  }
  return std::nullopt;
}

}  // namespace

Expectation evaluate(const Program& program, const Conventions& conventions) {
  return evaluate(program, conventions, {});
}

Expectation evaluate(const Program& program, const Conventions& conventions, Interceptor inside) {
  Engine engine(conventions, {.inside = std::move(inside)});
  Expectation expected;
  expected.refusal = run(program, engine, expected.refusable);
  expected.needs_recorded_writes = engine.needs_recorded_writes();
  expected.tensors = engine.release();
  expected.tensors.resize(program.names.size());
  return expected;
}

Program compose(const Program& program, const Conventions& conventions, OpSet lacking) {
  Recorder recorder(Recorder::Gradients::composed, lacking);
  Engine engine(conventions, {.recorder = &recorder});
  std::vector<std::size_t> refusable;
  if (const auto refusal = run(program, engine, refusable))
    recorder.program.steps.push_back(program.steps[refusal->step]);
  return std::move(recorder.program);
}

}  // namespace tensorcheck
