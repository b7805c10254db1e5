// Runs cases on a backend, and traces a failure to its first wrong step.
#pragma once

#include <set>
#include <utility>

#include "adapters/paced.hpp"
#include "properties/blame/failure.hpp"
#include "properties/known/own_cases.hpp"

namespace tensorcheck {

class Gate;
struct Nest;
class OpenedTransform;

/// Shortens the adapter's timeout while this exists, if `wanted`.
class Hurry {
 public:
  Hurry(Adapter& adapter, bool wanted) : adapter_(wanted ? &adapter : nullptr) {
    if (wanted) adapter.hurry(true);
  }
  Hurry(const Hurry&) = delete;
  Hurry& operator=(const Hurry&) = delete;
  ~Hurry() {
    if (adapter_ != nullptr) adapter_->hurry(false);
  }

 private:
  Adapter* adapter_;
};

/// Up to this many steps, or calls, each is tried in turn. Past it, they are bisected.
inline constexpr std::size_t short_program = 12;

class Examiner {
 public:
  /// It may run a case or two on a training loop, to learn its form of weight decay.
  explicit Examiner(Adapter& adapter);
  Examiner(const Examiner&) = delete;
  Examiner& operator=(const Examiner&) = delete;
  ~Examiner() = default;

  [[nodiscard]] PacedAdapter& adapter() const { return *adapter_; }
  [[nodiscard]] const Declaration& backend() const { return adapter_->declaration(); }

  /// What the cases of the known faults have shown so far.
  OwnCases& own_cases() { return own_cases_; }

  /// By a known fault, or since it has one of `hanging_ops`.
  [[nodiscard]] bool expects_hang(const Trial& trial) const;

  /// Runs the case once. Where it is expected to hang, it gives up early.
  Observation run(const Trial& trial);

  /// Whether the tensor is inaccurate, or even wrong, on fresh values too.
  bool confirms(const Trial& trial, const Difference& suspicion);

  /// Runs the case, and several times if it may race. The failure is not traced. `verdict` gets
  /// that of the last run.
  std::optional<Failure> try_case(const Trial& trial, Verdict& verdict);

  /// Runs the case and traces its failure. Nothing if the backend conforms. With `only`, nothing
  /// either if it fails in another way, and a failure is not run again to confirm it. `first` gets
  /// the first run's verdict.
  std::optional<Failure> examine(const Trial& trial, std::optional<Mismatch> only = {},
                                 Verdict* first = nullptr);

  /// The failure of the first form of the case that has one. Throws Unspecified or Unsupported.
  /// `last` gets the verdict on the last form that ran.
  std::optional<Failure> examine_case(const Case& content, Verdict* last = nullptr);

  /// For a run that was made elsewhere: finds the step to blame, or if time runs out, guesses it.
  Failure trace(const Failure& failed);

  /// Blames the first step whose result is wrong, as far as this one run shows.
  [[nodiscard]] Failure untraced(const Failure& failed) const;

  /// For a refusal that came where it should. It counts only if the backend accepts the same op on
  /// valid shapes, and an abort only if the steps before it run.
  std::optional<Failure> control(const Trial& trial, const Observation& observed);

  /// For a compiler, runs the case at each stage up to the first that is wrong.
  void find_stage(Failure& failure);

  /// Repeats the case to measure how often it fails: a few times, and many if it does not always
  /// fail.
  Frequency frequency(const Trial& trial);

  bool gives_up_known_hangs = true;
  bool starts_afresh = false;  ///< Each run gets a new worker, with empty caches.
  OpSet hanging_ops;           ///< Those that have hung in the old build too.
  std::shared_ptr<Gate> gate;  ///< If there is one, `examine` has it compare each failure.

  /// While this exists, a case passes only if it passes this many runs.
  class Persistence {
   public:
    Persistence(Examiner& examiner, Index runs)
        : examiner_(&examiner), usual_(std::exchange(examiner.runs_, runs)) {}
    Persistence(const Persistence&) = delete;
    Persistence& operator=(const Persistence&) = delete;
    ~Persistence() { examiner_->runs_ = usual_; }

   private:
    Examiner* examiner_;
    Index usual_;
  };

 private:
  std::pair<Observation, Verdict> run_until_wrong(const Trial& trial);
  std::optional<Failure> traced_failure(const Trial& trial, std::optional<Mismatch> only,
                                        Verdict* first);
  std::optional<Failure> attempt(const Trial& trial);
  std::optional<Failure> attempt(Program program);
  [[nodiscard]] Index runs_to_pass(const Trial& trial) const;
  /// Calls `blame`. If the failure matches a known fault that its own case then switches off, calls
  /// it again.
  Failure with_own_cases(const std::function<Failure()>& blame);
  Failure trace_once(const Failure& failed);
  Failure locate(Failure failed);
  /// The case without lazy steps, without `into`, or as its views alone, if it still fails in the
  /// same way.
  Failure in_plainest_form(Failure failed);
  /// Prefixes of fewer than `shortest` steps are assumed to pass.
  Failure first_wrong_prefix(Failure whole, std::size_t shortest = 0);
  // These are in derivatives.cpp.
  std::optional<Failure> wrong_derivative(const Failure& failed);
  /// Tries each backward call alone, with its own upstream gradient.
  std::optional<Failure> wrong_call(const Failure& failed);
  /// For a single backward call from `output` that goes wrong: finds the derivative to blame.
  Failure follow_gradient(Failure failed, TensorId output);
  /// An earlier step whose derivative is wrong when it is taken alone.
  std::optional<Failure> hidden_derivative(const Failure& blamed);
  /// With half of the backward calls left out, for as long as that still fails.
  Failure with_fewer_calls(Failure failed);
  /// One call from `output`, with the gradient that the failing call sends there.
  std::optional<Failure> from_upstream(const Failure& failed, TensorId output);
  /// For a backward call from what the last write changed.
  Failure wrong_write(Failure failed);
  /// Finds a derivative that wrongly uses values which were written after its step.
  std::optional<Failure> stale_derivative(const Failure& failed);
  // These are in transformed.cpp.
  std::optional<Failure> attempt(const OpenedTransform& opened, const Nest& changed);
  /// For a failure whose blamed step is a transform.
  Failure wrong_transform(Failure failed);
  std::optional<Failure> with_fewer_transforms(const Failure& failed);
  std::optional<Failure> wrong_by_itself(const OpenedTransform& opened, const Failure& failed);
  std::optional<Failure> corrupted_by_write(const OpenedTransform& opened, std::size_t position);
  std::optional<Failure> first_wrong_inside(const OpenedTransform& opened);
  std::optional<Failure> wrong_with_varying_vector(const OpenedTransform& opened, std::size_t end);
  // These are in compiled.cpp, for a failure that needs its calls to be compiled.
  [[nodiscard]] bool compiles(const Failure& failed) const;
  /// Guesses the step without compiling anything.
  [[nodiscard]] std::optional<Failure> known_of_compiler(const Failure& failed) const;
  std::optional<Failure> wrong_in_eager_mode(const Failure& failed);
  Failure wrong_compilation(Failure failed);
  Failure with_fewer_functions(Failure failed);
  /// Blames the last step of the first function, or a step whose known fault explains it.
  [[nodiscard]] Failure at_end_of_function(Failure failed) const;

  [[nodiscard]] Failure unrepeatable(Failure failed) const;

  std::unique_ptr<PacedAdapter> adapter_;
  std::set<std::pair<Op, DType>> accepted_;
  Index runs_ = 1;
  OwnCases own_cases_{*this};
};

/// While this exists, the adapter has its full timeout again, even if the caller has shortened it.
class FullTimeout {
 public:
  FullTimeout(Examiner& examiner, bool expects_hang)
      : examiner_(&examiner),
        hurried_(examiner.adapter().hurried()),
        gave_up_(std::exchange(examiner.gives_up_known_hangs, expects_hang)) {
    for (int i = 0; i < hurried_; ++i) examiner_->adapter().hurry(false);
  }
  FullTimeout(const FullTimeout&) = delete;
  FullTimeout& operator=(const FullTimeout&) = delete;
  ~FullTimeout() {
    for (int i = 0; i < hurried_; ++i) examiner_->adapter().hurry(true);
    examiner_->gives_up_known_hangs = gave_up_;
  }

 private:
  Examiner* examiner_;
  int hurried_;
  bool gave_up_;
};

/// 1 for a case that is too small for threads.
Index runs_to_show_a_race(const Trial& trial);

/// Whether the run ended the backend's worker, or wrote something wrong.
bool shows_damage(const Trial& trial, const Observation& observed, const Verdict& verdict);

/// The same, or a known fault may have corrupted its memory unseen. The worker must then be
/// replaced.
bool may_have_damaged(const Trial& trial, const Observation& observed, const Verdict& verdict,
                      const Declaration& backend);

}  // namespace tensorcheck
