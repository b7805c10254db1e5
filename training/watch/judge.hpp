// The judge of `watch`. It takes the records of hooks/ as they come, and says what they show so
// far. Each window is checked by buffer/, and the weights of its loss terms by weights/.
#pragma once

#include <deque>

#include "training/watch/buffer/window.hpp"
#include "training/watch/hooks/message.hpp"
#include "training/watch/summary.hpp"

namespace tensorcheck::training::watch {

class Judge {
 public:
  explicit Judge(Intent intent) : intent_(std::move(intent)) {}

  /// `process` tells the senders apart.
  void take(Index process, Record record);
  void take(const Notice& notice);
  /// Gives up on windows that some rank has not sent.
  void finish();
  [[nodiscard]] Summary summary() const;

 private:
  /// How often one mistake has been seen, and the first time.
  struct Recurrence {
    Sighting sighting;
    Index step = 0;
    Index steps = 0;
    bool is_from_the_start = false;
  };
  struct Optimizer {
    Index number = 0;  ///< Its position among the optimizers of all jobs.
    std::string name;
    CarriedOver carried;
    /// The records that wait for other ranks, by step.
    std::map<Index, std::vector<Record>> waiting;
    Index windows = 0;
    std::map<std::string_view, Recurrence> recurrences;  ///< By the id of the mistake.
    std::map<std::string, std::vector<LossTerm>> terms;
    std::set<Index> callers;  ///< The call stacks of its latest window's backward calls.
  };
  /// The ranks of one launch.
  struct Job {
    Index ranks = 1;
    std::set<Index> members;
    std::map<Index, Optimizer> optimizers;
  };

  Job& job_of(Index process, const Record& record);
  void judge(Optimizer& optimizer, std::span<Record> ranks);
  void miss(Optimizer& optimizer);
  void count_unstepped(const Optimizer& optimizer, const Record& record);
  /// Adds the verdicts on the weights of the windows before this serial number.
  void add_weights(Summary& summary, Index end) const;
  void forget_old_windows();

  Intent intent_;
  std::deque<Job> jobs_;
  std::map<Index, Job*> by_process_;
  Index windows_ = 0;
  Index stopped_ranks_ = 0;
  /// All but the recurrences, and the weights of the windows that are still kept.
  Summary settled_;
};

}  // namespace tensorcheck::training::watch
