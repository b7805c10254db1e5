// Where libraries differ on purpose. The first enumerator of each is the default: the Array API
// standard, then NumPy. docs/reference/conventions.md explains every choice.
#pragma once

#include <map>
#include <string>

#include <tensorcheck/op.hpp>
#include <tensorcheck/training.hpp>

namespace tensorcheck {

enum class Promotion : std::uint8_t { numpy, torch, cpp, jax, mlx };
constexpr auto names(Promotion /*unused*/) {
  return name_list("numpy", "torch", "cpp", "jax", "mlx");
}

enum class RemainderSign : std::uint8_t { divisor, dividend, dividend_for_integers };
constexpr auto names(RemainderSign /*unused*/) {
  return name_list("divisor", "dividend", "dividend_for_integers");
}

enum class FloorOf : std::uint8_t { true_quotient, rounded_quotient };
constexpr auto names(FloorOf /*unused*/) { return name_list("true_quotient", "rounded_quotient"); }

enum class ZeroDivisor : std::uint8_t { zero, refuses, undefined };
constexpr auto names(ZeroDivisor /*unused*/) { return name_list("zero", "refuses", "undefined"); }

enum class IntegerOverflow : std::uint8_t { wraps, undefined };
constexpr auto names(IntegerOverflow /*unused*/) { return name_list("wraps", "undefined"); }

enum class EmptyAxes : std::uint8_t { identity, all };
constexpr auto names(EmptyAxes /*unused*/) { return name_list("identity", "all"); }

enum class EmptyLane : std::uint8_t { refuses, finite_limit, infinite, open };
constexpr auto names(EmptyLane /*unused*/) {
  return name_list("refuses", "finite_limit", "infinite", "open");
}

enum class Acceptance : std::uint8_t { accepted, refused };
constexpr auto names(Acceptance /*unused*/) { return name_list("accepted", "refused"); }

enum class Slices : std::uint8_t { views, copies, read_only, either };
constexpr auto names(Slices /*unused*/) {
  return name_list("views", "copies", "read_only", "either");
}

enum class LargerSource : std::uint8_t { refuses, resizes };
constexpr auto names(LargerSource /*unused*/) { return name_list("refuses", "resizes"); }

enum class Overlap : std::uint8_t { snapshot, unspecified };
constexpr auto names(Overlap /*unused*/) { return name_list("snapshot", "unspecified"); }

enum class OnError : std::uint8_t { throws, aborts, unchecked };
constexpr auto names(OnError /*unused*/) { return name_list("throws", "aborts", "unchecked"); }

enum class HalfAccumulator : std::uint8_t { same, float32 };
constexpr auto names(HalfAccumulator /*unused*/) { return name_list("same", "float32"); }

/// Whether a long sum may be one running total, which stalls once it dwarfs its terms.
enum class LongSums : std::uint8_t { blocked, running };
constexpr auto names(LongSums /*unused*/) { return name_list("blocked", "running"); }

/// `flushed` is about arithmetic. With `flushed_in_copies`, moving a value may flush it too.
enum class Subnormals : std::uint8_t { kept, flushed, flushed_in_copies };
constexpr auto names(Subnormals /*unused*/) {
  return name_list("kept", "flushed", "flushed_in_copies");
}

/// NaN, the infinities and the sign of a zero, as operands and as results.
enum class SpecialValues : std::uint8_t { ieee, unspecified };
constexpr auto names(SpecialValues /*unused*/) { return name_list("ieee", "unspecified"); }

enum class Tie : std::uint8_t { any, split, first, second };
constexpr auto names(Tie /*unused*/) { return name_list("any", "split", "first", "second"); }

enum class LaneTie : std::uint8_t { any, split };
constexpr auto names(LaneTie /*unused*/) { return name_list("any", "split"); }

enum class AbsAtZero : std::uint8_t { any, zero, one };
constexpr auto names(AbsAtZero /*unused*/) { return name_list("any", "zero", "one"); }

enum class Weighting : std::uint8_t { by_items, mean_of_means };
constexpr auto names(Weighting /*unused*/) { return name_list("by_items", "mean_of_means"); }

/// A `clip` whose bounds cross, or are of another dtype than its operand.
enum class OddClip : std::uint8_t { accepted, open };
constexpr auto names(OddClip /*unused*/) { return name_list("accepted", "open"); }

/// Weight decay is added to the gradient, or applied past the optimizer's state.
enum class WeightDecay : std::uint8_t { either, coupled, decoupled };
constexpr auto names(WeightDecay /*unused*/) { return name_list("either", "coupled", "decoupled"); }

/// In a tensor of indices.
enum class NegativeIndex : std::uint8_t { from_end, undefined };
constexpr auto names(NegativeIndex /*unused*/) { return name_list("from_end", "undefined"); }

/// What `argmax` and `argmin` give for a lane with a NaN.
enum class ArgOfNan : std::uint8_t { first_nan, open };
constexpr auto names(ArgOfNan /*unused*/) { return name_list("first_nan", "open"); }

/// Where a sort, `topk` and `searchsorted` put a NaN.
enum class SortedNan : std::uint8_t { largest, open };
constexpr auto names(SortedNan /*unused*/) { return name_list("largest", "open"); }

/// Whether a chain of sums, or of products, inside a `call` may be taken in another order.
enum class Reassociation : std::uint8_t { none, allowed };
constexpr auto names(Reassociation /*unused*/) { return name_list("none", "allowed"); }

/// What one op does otherwise than the rest. Each is set by a name such as `reshape.slices`.
struct OpConventions {
  std::optional<Slices> slices;
  std::optional<IntegerOverflow> integer_overflow;
  std::map<DType, DType> result_dtype;  ///< By the dtype that the promotion would give.
  std::optional<NegativeIndex> negative_index;
  std::optional<OnError> bad_shape;
  std::optional<OnError> bad_index;
  std::optional<SpecialValues> special_values;
};

/// Calls `visit(name, pointer to member)` for each convention that one op can have by itself.
template <class Visit>
void for_each_convention_of_an_op(Visit visit) {
  visit("slices", &OpConventions::slices);
  visit("integer_overflow", &OpConventions::integer_overflow);
  visit("negative_index", &OpConventions::negative_index);
  visit("result_dtype", &OpConventions::result_dtype);
  visit("bad_shape", &OpConventions::bad_shape);
  visit("bad_index", &OpConventions::bad_index);
  visit("special_values", &OpConventions::special_values);
}

/// A larger budget would say nothing even of a float64.
inline constexpr double max_ulps = 1e15;
inline constexpr double max_clip_epsilon = 1e-5;

struct Conventions {
  Promotion promotion{};
  RemainderSign remainder_sign{};
  FloorOf floor_divide{};
  ZeroDivisor integer_zero_divisor{};
  IntegerOverflow integer_overflow{};
  EmptyAxes empty_axes{};
  Acceptance unsorted_axes{};
  EmptyLane empty_max{};
  Acceptance negative_step{};
  Slices slices{};
  LargerSource larger_source{};
  Overlap overlap{};
  OnError bad_shape{};
  OnError bad_index{};
  HalfAccumulator half_accumulator{};
  Subnormals subnormals{};
  Tie maximum_tie{};
  LaneTie max_tie{};
  AbsAtZero abs_at_zero{};
  double exp_ulps = 4;
  double log_ulps = 4;
  double tanh_ulps = 4;
  double pow_ulps = 4;
  double sqrt_ulps = 0.5;
  double clip_epsilon = 0;
  Weighting weighting{};
  LastWindow last_window{};

  /// By convention: the place in the library's docs or source that makes it one.
  std::map<std::string, std::string, std::less<>> sources;

  OddClip odd_clip{};
  WeightDecay sgd_decay{};
  WeightDecay adam_decay{};
  std::map<Op, OpConventions> by_op;
  NegativeIndex negative_index{};
  ArgOfNan argmax_nan{};
  double math_ulps = 4;  ///< Of the functions that have no budget of their own.
  Reassociation reassociation{};
  LongSums long_sums{};
  SpecialValues special_values{};
  SortedNan sort_nan{};

  /// The op's own choice if it has one, and otherwise `usual`.
  template <class Choice>
  [[nodiscard]] Choice of(Op op, std::optional<Choice> OpConventions::* own, Choice usual) const {
    const auto found = by_op.find(op);
    return found == by_op.end() ? usual : (found->second.*own).value_or(usual);
  }

  [[nodiscard]] NegativeIndex negative_index_of(Op op) const {
    return of(op, &OpConventions::negative_index, negative_index);
  }

  [[nodiscard]] bool decouples_decay(Algorithm optimizer) const {
    return (optimizer == Algorithm::adam ? adam_decay : sgd_decay) == WeightDecay::decoupled;
  }
};

/// Calls `visit(name, pointer to member)` for each convention.
template <class Visit>
void for_each_convention(Visit visit) {
  visit("promotion", &Conventions::promotion);
  visit("remainder_sign", &Conventions::remainder_sign);
  visit("floor_divide", &Conventions::floor_divide);
  visit("integer_zero_divisor", &Conventions::integer_zero_divisor);
  visit("integer_overflow", &Conventions::integer_overflow);
  visit("empty_axes", &Conventions::empty_axes);
  visit("unsorted_axes", &Conventions::unsorted_axes);
  visit("empty_max", &Conventions::empty_max);
  visit("negative_step", &Conventions::negative_step);
  visit("slices", &Conventions::slices);
  visit("larger_source", &Conventions::larger_source);
  visit("overlap", &Conventions::overlap);
  visit("bad_shape", &Conventions::bad_shape);
  visit("bad_index", &Conventions::bad_index);
  visit("half_accumulator", &Conventions::half_accumulator);
  visit("subnormals", &Conventions::subnormals);
  visit("maximum_tie", &Conventions::maximum_tie);
  visit("max_tie", &Conventions::max_tie);
  visit("abs_at_zero", &Conventions::abs_at_zero);
  visit("exp_ulps", &Conventions::exp_ulps);
  visit("log_ulps", &Conventions::log_ulps);
  visit("tanh_ulps", &Conventions::tanh_ulps);
  visit("pow_ulps", &Conventions::pow_ulps);
  visit("sqrt_ulps", &Conventions::sqrt_ulps);
  visit("clip_epsilon", &Conventions::clip_epsilon);
  visit("weighting", &Conventions::weighting);
  visit("last_window", &Conventions::last_window);
  visit("odd_clip", &Conventions::odd_clip);
  visit("sgd_decay", &Conventions::sgd_decay);
  visit("adam_decay", &Conventions::adam_decay);
  visit("negative_index", &Conventions::negative_index);
  visit("argmax_nan", &Conventions::argmax_nan);
  visit("math_ulps", &Conventions::math_ulps);
  visit("reassociation", &Conventions::reassociation);
  visit("long_sums", &Conventions::long_sums);
  visit("special_values", &Conventions::special_values);
  visit("sort_nan", &Conventions::sort_nan);
}

/// Sets a convention by name, from a choice's name or a number. Throws an InputError.
void set_convention(Conventions& conventions, std::string_view name, std::string_view value);

struct Departure {
  std::string name;
  std::string value;
  std::string source;
};

/// The conventions that differ from the defaults.
std::vector<Departure> departures(const Conventions& conventions);

}  // namespace tensorcheck
