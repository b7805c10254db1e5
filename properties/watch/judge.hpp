// Takes the records of a watched command as they come, and says what they show so far.
#pragma once

#include <deque>
#include <set>

#include "properties/watch/history.hpp"
#include "properties/watch/window.hpp"

namespace tensorcheck::watch {

/// Of each item of one micro-batch.
struct Weight {
  Index rank = 0;
  Index micro_batch = 0;  ///< From 1, on its rank.
  double items = 0;
  double is = 0;
  double should_be = 0;
};

struct StepWeights {
  Index step = 0;
  bool is_checked = false;
  bool differs = false;
  std::vector<Weight> weights;
};

struct Finding {
  Name name;
  Site site;
  std::string optimizer;
  std::string loss;  ///< Empty if it is a mistake of the buffer or the order.
  Index step = 0;    ///< The first that shows it.
  Index steps = 0;
  std::vector<Weight> weights;  ///< In that step.
};

struct TermSummary {
  std::string optimizer;
  std::string loss;
  Site site;
  Index steps = 0;
  Index checked = 0;
  bool has_unequal_counts = false;
  double factor = 1;
  std::vector<StepWeights> first_steps;
};

struct Summary {
  Index steps = 0;     ///< Of all optimizers.
  Index followed = 0;  ///< Those whose buffer and order were checked.
  Index weighed = 0;   ///< Those in which the weights of some term were.
  Index ranks = 1;
  bool was_stopped = false;  ///< By `--steps`.
  std::vector<Finding> mistakes;
  std::vector<Finding> intended;
  std::map<std::string, TermSummary> terms;
  std::map<std::string, Index> unchecked;  ///< Steps, by cause. 0 if they cannot be counted.
  Index unstepped = 0;                     ///< Backward calls at the end that no step took.
};

class Judge {
 public:
  explicit Judge(Intent intent) : intent_(std::move(intent)) {}

  /// `process` tells the senders apart.
  void take(Index process, Record record);
  /// Gives up on windows that some rank has not sent.
  void finish();
  [[nodiscard]] Summary summary() const;

 private:
  struct Habit {
    Sighting sighting;
    Index step = 0;
    Index steps = 0;
    bool is_from_the_start = false;
  };
  struct Optimizer {
    std::string name;
    Past past;
    std::map<Index, std::vector<Record>> waiting;  ///< By step, for the other ranks.
    Index windows = 0;
    std::map<std::string, Habit> habits;
    std::map<std::string, std::vector<Term>> terms;
    std::set<Index> callers;  ///< Of the backward calls in its latest window.
  };
  /// The ranks of one launch.
  struct Job {
    Index ranks = 1;
    std::set<Index> members;
    std::map<Index, Optimizer> optimizers;
  };

  Job& job_of(Index process, const Record& record);
  void judge(Optimizer& optimizer, std::span<const Record> ranks);
  void count_unstepped(const Optimizer& optimizer, const Record& record);
  /// Of the windows before this serial number.
  void add_weights(Summary& summary, Index end) const;
  void forget_old_windows();

  Intent intent_;
  std::deque<Job> jobs_;
  std::map<Index, Job*> by_process_;
  Summary settled_;  ///< All but the habits, and the weights of the windows that are still kept.
};

}  // namespace tensorcheck::watch
