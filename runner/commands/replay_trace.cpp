#include "runner/commands/replay_trace.hpp"

#include <fmt/format.h>

#include <numeric>

#include <tensorcheck/listing.hpp>

#include "output/text.hpp"
#include "program/functions.hpp"
#include "program/schema.hpp"
#include "properties/blame/examiner.hpp"
#include "properties/judge/expected_text.hpp"

namespace tensorcheck {
namespace {

/// Each of these first steps is shown from a run that ends with it.
constexpr std::size_t steps_run_alone = 100;
/// A result that is overwritten later needs a run that ends before the write. That takes quadratic
/// time, so the total of steps that are run again is limited.
constexpr std::size_t most_steps_run_again = 100'000;

struct TracedRun {
  Trial trial;
  Observation observed;
};

TracedRun run_traced(Adapter& adapter, Trial trial) {
  Observation observed = adapter.run(trial.content);
  const Declaration& backend = adapter.declaration();
  if (may_have_damaged(trial, observed, judge(trial, observed, backend), backend))
    adapter.restart();
  return {std::move(trial), std::move(observed)};
}

/// The name is for a step that has several results.
void print_tensor(const TracedRun& run, TensorId id, bool is_named = false) {
  if (id == no_tensor || !run.trial.expected.tensors[id].storage) return;
  const bool shown = id < std::ssize(run.observed.tensors) && run.observed.tensors[id];
  if (!shown && run.observed.outcome == Outcome::completed) return;
  const std::string name = is_named ? one_line(tensor_name(run.trial.content, id)) + " = " : "";
  fmt::print("      expected {}{}\n", name, format_expected(run.trial.expected.tensors[id]));
  if (shown) fmt::print("      observed {}{}\n", name, format_array(*run.observed.tensors[id]));
}

void print_ending(const TracedRun& run) {
  if (const auto& refusal = run.trial.expected.refusal) {
    fmt::print("      expected a refusal{}, since {}\n",
               refusal->is_optional() ? " or any result" : "", refusal->cause);
  }
  if (run.observed.outcome != Outcome::completed)
    fmt::print("      observed {}: {}\n", name_of(run.observed.outcome),
               one_line(run.observed.message));
}

std::vector<TensorId> results_of(const Step& step) {
  return is_call(step) ? step.outs() : std::vector{target_of(step)};
}

/// For each step, how many steps may be taken with its results still as it left them.
std::vector<std::size_t> lasting_until(const Program& program, const Tensors& tensors) {
  std::vector<std::size_t> until(program.steps.size(), program.steps.size());
  std::map<const Storage*, std::size_t> next_write;
  for (std::size_t i = program.steps.size(); i-- > 0;) {
    const Step& step = program.steps[i];
    for (const TensorId id : results_of(step)) {
      const auto write =
          id == no_tensor ? next_write.end() : next_write.find(tensors[id].storage.get());
      if (write != next_write.end()) until[i] = std::min(until[i], write->second);
    }
    if (is_write(step)) next_write[tensors[target_of(step)].storage.get()] = i;
    if (!step.function || !writes(*step.function)) continue;
    for (const Arg& arg : step.args) next_write[tensors[arg.tensor].storage.get()] = i;
  }
  return until;
}

class Tracer {
 public:
  Tracer(Adapter& adapter, const Trial& trial)
      : adapter_(&adapter),
        program_(&std::get<Program>(trial.content)),
        until_(lasting_until(*program_, trial.expected.tensors)),
        whole_(run_traced(adapter, trial)),
        end_(program_->steps.size()) {}

  void print(std::span<const std::string> lines) {
    if (whole_.observed.outcome != Outcome::completed) find_end();
    for (std::size_t i = 0; i < end_; ++i) {
      fmt::print("    {}\n", one_line(lines[i]));
      if (program_->steps[i].lazy) continue;
      const TracedRun* run = run_showing(i);
      if (run == nullptr) {
        fmt::print(
            "      not shown: it is written to later, and the case is too long to run again\n");
        continue;
      }
      const std::vector<TensorId> results = results_of(program_->steps[i]);
      for (const TensorId id : results) print_tensor(*run, id, results.size() > 1);
      const bool stopped = run->observed.outcome != Outcome::completed;
      if (stopped || i + 1 == end_) print_ending(*run);
      if (stopped) return;
    }
  }

 private:
  TracedRun run_prefix(std::size_t count) {
    return run_traced(*adapter_, trial_as_is(program_->prefix(count), adapter_->declaration()));
  }

  /// Bisects for the first step at which the backend stops. `whole_` becomes the run that ends
  /// before it.
  void find_end() {
    last_ = std::exchange(whole_, {});
    for (std::size_t completes = 0; completes + 1 < end_;) {
      const std::size_t count = (completes + end_) / 2;
      TracedRun run = run_prefix(count);
      const bool stopped = run.observed.outcome != Outcome::completed;
      (stopped ? end_ : completes) = count;
      (stopped ? *last_ : whole_) = std::move(run);
    }
  }

  const TracedRun* run_showing(std::size_t i) {
    const std::size_t completes = last_ ? end_ - 1 : end_;
    if (i == completes) return &*last_;
    const std::size_t count = i < steps_run_alone ? i + 1 : std::min(until_[i], completes);
    if (count == completes) return &whole_;
    if (i < latest_count_ && latest_count_ <= count) return &latest_;
    if (steps_run_again_ + count > most_steps_run_again) return nullptr;
    steps_run_again_ += latest_count_ = count;
    latest_ = run_prefix(count);
    return &latest_;
  }

  Adapter* adapter_;
  const Program* program_;
  std::vector<std::size_t> until_;
  TracedRun whole_;
  std::optional<TracedRun> last_;
  std::size_t end_;
  TracedRun latest_;
  std::size_t latest_count_ = 0;
  std::size_t steps_run_again_ = 0;
};

void print_training_trace(Adapter& adapter, const Trial& trial) {
  const TracedRun run = run_traced(adapter, trial);
  std::vector<TensorId> ids(trial.expected.tensors.size());
  std::iota(ids.begin(), ids.end() - 1, 1);  // The gradients, and then the weights.
  for (const TensorId id : ids) {
    fmt::print("    {}\n", tensor_name(trial.content, id));
    print_tensor(run, id);
  }
  print_ending(run);
}

}  // namespace

void print_trace(Adapter& adapter, const Trial& trial) {
  const std::vector<std::string> lines = listing(trial.content);
  const auto* program = std::get_if<Program>(&trial.content);
  const std::size_t given = program == nullptr ? lines.size() : program->inputs.size();
  for (const std::string& line : std::span(lines).first(given))
    fmt::print("    {}\n", one_line(line));
  if (program == nullptr) {
    print_training_trace(adapter, trial);
    return;
  }
  Tracer(adapter, trial).print(std::span(lines).subspan(given));
  for (const std::string& line : std::span(lines).subspan(given + program->steps.size()))
    fmt::print("    {}\n", one_line(line));
}

}  // namespace tensorcheck
