// What a known fault that corrupts memory explains in its own step.

#include "properties/blame/examiner.hpp"
#include "properties/judge/reference_backend.hpp"
#include "tests/unit/support.hpp"

namespace tensorcheck {
namespace {

/// Its steps end in `outcome`. If they complete, the last one's target has a further axis.
class Damaged : public ReferenceBackend {
 public:
  Damaged(bool corrupts, Outcome outcome) : outcome_(outcome) {
    const FaultMatch match{
        .ops = {"add", "add_assign"}, .kinds = {Mismatch::value}, .corrupts_memory = corrupts};
    declaration().known_faults.push_back({.id = "strays", .matches = {match}});
  }

  Observation run(const Case& content) override {
    Observation observed = ReferenceBackend::run(content);
    const std::vector<Step>& steps = std::get<Program>(content).steps;
    if (steps.empty()) return observed;
    if (outcome_ != Outcome::completed) return {.outcome = outcome_};
    observed.tensors.at(target_of(steps.back())).value().shape.push_back(1);
    return observed;
  }

 private:
  Outcome outcome_;
};

std::string known_fault_for(Op op, bool corrupts, Outcome outcome = Outcome::completed) {
  Recorder recorder;
  Engine engine(Engine::default_conventions(), {.recorder = &recorder});
  call(op, {engine.input(array_of({2}, {1, 2})), engine.input(array_of({2}, {3, 4}))});
  Damaged backend(corrupts, outcome);
  backend.declaration().known_faults.back().example = {recorder.program};
  Examiner examiner(backend);
  const auto failure = examiner.examine(trial_as_is(recorder.program, examiner.backend()));
  return failure ? failure->signature.known : "no failure";
}

TEST(MemoryCorruption, ExplainsTheShapeOfADestinationAndNotOfANewResult) {
  EXPECT_EQ(known_fault_for(Op::add_assign, true), "strays");
  EXPECT_EQ(known_fault_for(Op::add_assign, false), "");
  EXPECT_EQ(known_fault_for(Op::add, true), "");
}

TEST(MemoryCorruption, ExplainsACrashOrAHangOfItsOwnStep) {
  for (const Outcome outcome : {Outcome::crashed, Outcome::timed_out}) {
    EXPECT_EQ(known_fault_for(Op::add_assign, true, outcome), "strays");
    EXPECT_EQ(known_fault_for(Op::add_assign, false, outcome), "");
    EXPECT_EQ(known_fault_for(Op::multiply, true, outcome), "");
  }
}

}  // namespace
}  // namespace tensorcheck
