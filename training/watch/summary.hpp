// What the judge has found so far.
#pragma once

#include <set>

#include "training/watch/weights/history.hpp"

namespace tensorcheck::training::watch {

/// What each item of one micro-batch weighs.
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
  Symptom symptom;
  Site site;
  std::string optimizer;
  std::string loss;  ///< Empty if it is a mistake of the buffer or the order.
  Index step = 0;    ///< The first step that shows it.
  Index steps = 0;
  std::vector<Weight> weights;          ///< In that first step.
  std::vector<std::string> parameters;  ///< Empty unless it concerns only some.
  /// The windows counted so far, so that a second term does not count one again.
  std::set<Index> windows;

  [[nodiscard]] std::string_view id() const { return mistake_of(symptom).id; }
};

struct TermSummary {
  std::string optimizer;
  Origin origin;
  Index steps = 0;
  Index checked = 0;
  std::map<std::string, Index, std::less<>> gaps;  ///< The other steps, by cause.
  bool has_unequal_counts = false;
  bool splits_row_weights = false;  ///< It has row weights, and several micro-batches or ranks.
  double factor = 1;
  bool factor_varies = false;
  std::vector<StepWeights> first_steps;
};

/// Counts of one optimizer's steps.
struct Tally {
  Index steps = 0;
  Index skipped = 0;   ///< Skipped by GradScaler, so there is nothing to check.
  Index followed = 0;  ///< Those whose buffer and order were checked.
  Index weighed = 0;   ///< Those in which the weights of every term were checked too.
};

struct Summary {
  std::map<Index, Tally> optimizers;
  Index ranks = 1;
  std::vector<Finding> mistakes;
  std::vector<Finding> intended;
  std::map<std::string, TermSummary> terms;
  std::map<std::string, Index> unchecked;  ///< Steps, by cause. 0 if they cannot be counted.
  Index unstepped = 0;                     ///< Backward calls at the end that no step took.
  bool was_stopped = false;                ///< The hooks have seen the steps that were asked for.
  bool accumulates = false;                ///< Some term has had several micro-batches or ranks.
  bool splits_batch_norm = false;
  bool is_reduced_in_step = false;
  std::set<std::string> libraries;  ///< Those that the command has imported.

  [[nodiscard]] Tally total() const;
  /// Every term, and the buffer and the order of every optimizer, were checked in most steps.
  [[nodiscard]] bool is_complete() const;

  /// Joins the finding with any earlier one of the same mistake at the same line, or of the same
  /// parameters, whichever step or optimizer that came from.
  void add(Finding finding, const Intent& intent);
  void add(TermSummary& total, const LossTerm& term, const Verdict& verdict, const Intent& intent);
};

}  // namespace tensorcheck::training::watch
