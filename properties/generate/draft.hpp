// A program being drawn. The reference takes each step as it is added, so that the next can be
// chosen knowing every shape and value.
#pragma once

#include "properties/generate/shapes.hpp"
#include "properties/generate/values.hpp"
#include "properties/judge/capabilities.hpp"

namespace tensorcheck {

/// How often each thing is drawn.
struct Odds {
  double view = 0.35;           ///< A new operand is a view of an input.
  double scalar = 0.08;         ///< A further operand is a host scalar,
  double mixed = 0;             ///< or of another dtype,
  double reuse = 0.05;          ///< or a tensor that the program already has.
  double leaf = 0;              ///< A float input requires a gradient.
  double tied = 0.06;           ///< The case takes its values from so few that ties are common.
  double alike = 0;             ///< A further operand is as large as the first.
  double channels_last = 0.15;  ///< A permuted view is of a tensor that has its channels last.
};

/// Thrown to end the draft, after a step that must be refused.
struct DraftEnds : std::exception {};

/// Throws Unsupported, and names the ops with which there would be cases.
[[noreturn]] void throw_needs_one_of(OpSet ops, const Capabilities& can);

class Draft {
 public:
  /// `dice` decides shapes, dtypes and steps, and `value_dice` only values.
  Draft(Dice& dice, Dice& value_dice, const Declaration& backend);

  Dice& dice() { return *dice_; }
  Dice& value_dice() { return *value_dice_; }
  Shapes& shapes() { return shapes_; }
  [[nodiscard]] const Declaration& backend() const { return *backend_; }
  [[nodiscard]] const Capabilities& can() const { return backend_->capabilities; }
  [[nodiscard]] const Conventions& conventions() const { return backend_->conventions; }

  Odds odds;
  Regime regime;
  std::optional<Index> aimed_axis;  ///< Of the first operand, for the ops that work along one.

  int attempt = 0;  ///< How many drafts of this case have been given up.
  Index cell = 0;   ///< Of the sweep, and the turn of its plan.
  Index turn = 0;

  // Each throws Unsupported if the backend has none of the choices.
  Op pick_op(OpSet choices, DTypeSet dtypes = DTypeSet::all());
  DType pick_dtype(Op op, DTypeSet choices = DTypeSet::all());
  /// Of the ops, those that the backend has for the dtype.
  [[nodiscard]] OpSet ops_for(DType dtype, OpSet ops) const;

  /// Whether a derivative may take this op. A backend without autograd must have it for that.
  [[nodiscard]] bool composes_with(Op op) const { return can().has_autograd() || can().has(op); }

  Value input(DType dtype, const Shape& shape, Domain domain = Domain::any);
  Value input(Array data);
  Value scalar(DType like, Domain domain);
  /// An input, or a view of one that the library makes itself.
  Value operand(DType dtype, const Shape& shape, Domain domain = Domain::any,
                bool writable = false);
  /// The same, with each value from `draw`.
  Value operand_with(DType dtype, const Shape& shape, std::function<Real()> draw);

  /// Calls `work`, which draws no write. If that goes outside the backend's domain, it forgets
  /// what was drawn, and gives nothing.
  template <class Work>
  std::optional<Value> within_domain(Work work) {
    const Mark mark = marked();
    try {
      return work();
    } catch (const OutsideDomain& cause) {
      left_out.push_back(cause.restriction);
      go_back_to(mark);
      return std::nullopt;
    }
  }
  std::vector<std::size_t> left_out;  ///< By which restriction, each time.

  /// Takes the step, now and then with one of the backend's hints. Throws OutsideDomain.
  Value take(Step step, const std::vector<Value>& args);

  /// Takes back the last step, which has made this result, to take it again in another form.
  Step take_back(const Value& result);

  /// Every tensor so far that a later step may use.
  [[nodiscard]] const std::vector<Value>& tensors() const { return tensors_; }
  [[nodiscard]] const Program& program() const { return recorder_.program; }
  [[nodiscard]] const std::vector<Value>& leaves() const { return leaves_; }
  [[nodiscard]] bool tracks(const Value& x) const { return engine_.requires_grad(x.arg.tensor); }

  /// Some of the steps, once they are all taken, will be moved into a function.
  void want_function() { wants_function_ = true; }

  /// Makes a function of most steps so far, as a compiler should get it, and gives its call. A
  /// draft for a compiler that has not done so by its end does so then.
  Step make_function(Hints hints = {});
  /// Takes the same call on other arguments, and gives its results.
  std::vector<Value> call_again(const Step& call, const std::vector<Value>& args);
  [[nodiscard]] Value value_of(TensorId id) { return {engine_, id}; }

  /// Makes it a training case instead.
  void set(Training training) { training_ = std::move(training); }

  /// Throws Unspecified or Unsupported.
  std::vector<Trial> finish() &&;

 private:
  struct Mark {
    std::size_t ids, inputs, steps, tensors, leaves;
    double view_odds;
  };
  Mark marked();
  void go_back_to(const Mark& mark);
  void check_last_step(bool must_refuse);
  Value view(DType dtype, const Shape& shape, Domain domain, bool writable);
  std::vector<Trial> finish_with_function();
  std::vector<Trial> finish_with_value_sets();
  Program with_other_values(Regime other);
  Hints hints_for(std::optional<Op> op);
  Value sliced(DType dtype, const Shape& shape, Domain domain, bool writable);
  Value permuted(DType dtype, const Shape& shape, Domain domain, bool writable);

  Dice* dice_;
  Dice* value_dice_;
  const Declaration* backend_;
  Shapes shapes_;
  Recorder recorder_;
  Engine engine_;
  std::vector<Value> tensors_;
  std::vector<Value> leaves_;
  std::vector<TensorId> forgotten_;
  std::optional<ExpectedRefusal> refusal_;
  std::optional<Training> training_;
  std::function<Real()> draw_value_;  ///< In place of the regime's values, for a while.
  double tie_draw_;
  std::map<TensorId, Domain> domains_;  ///< Of the inputs whose values can be drawn again.
  bool wants_function_ = false;
  bool has_function_ = false;
};

}  // namespace tensorcheck
