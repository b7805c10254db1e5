// Each pass proposes variations of a case. They need be neither valid nor smaller: candidates.cpp
// keeps those that are.
#pragma once

#include <functional>

#include <tensorcheck/evaluate.hpp>

#include "reference/ops/sets.hpp"

namespace tensorcheck {

struct Proposals {
  const Program& program;
  const Expectation& expected;
  const Conventions& conventions;
  std::vector<Program> variations;
  /// If set, it gets each variation at once, and only the last is kept.
  std::function<void(const Program&)> offer;

  /// Proposes the program as `change` leaves a copy of it.
  template <class Change>
  void vary(Change change) {
    if (offer) variations.clear();
    change(variations.emplace_back(program));
    if (offer) offer(variations.back());
  }

  template <class Change>
  void vary_step(std::size_t position, Change change) {
    vary([&](Program& v) { change(v.steps[position]); });
  }

  /// Proposes the last variation again with other values, since its own may no longer show the
  /// fault.
  void revalue();
};

using Pass = void (*)(Proposals&);

// steps.cpp
void drop_quarters(Proposals& p);  ///< Of a long program, for which each proposal is costly.
void cut_off_early_steps(Proposals& p);
void drop_steps(Proposals& p);
void bypass_steps(Proposals& p);
void simplify_arguments(Proposals& p);
void simplify_attributes(Proposals& p);
void replace_views(Proposals& p);

// functions.cpp
void unwrap_calls(Proposals& p);
void shorten_functions(Proposals& p);

// transforms.cpp
void simplify_transforms(Proposals& p);

/// The program with the steps of its own calls inlined and marked, so that every pass reaches them.
Program opened(const Program& program);
/// Each run of marked steps is a function again. `shown` is the number of the original's tensors.
Program closed(Program program, TensorId shown);

// shapes.cpp
void lower_linked_axes(Proposals& p);
void remove_linked_axes(Proposals& p);
void lower_linked_axis(Proposals& p, TensorId id, Index axis, Index extent);
void make_all_small(Proposals& p);
void flatten_inputs(Proposals& p);
void lower_single_axes(Proposals& p);
void lower_with_slices(Proposals& p);
void reorder_axes(Proposals& p);
void try_tiny_shapes(Proposals& p);

// values.cpp
void simplify_dtypes(Proposals& p);
void fill_inputs(Proposals& p);
void simplify_whole_inputs(Proposals& p);
void try_plain_values(Proposals& p);
void try_zeros_and_ones(Proposals& p);
void simplify_elements(Proposals& p);

/// The elements at the same indices, from `skipped` on along each axis that shrinks; an axis that
/// grows repeats them.
Array resized(const Array& array, const Shape& shape, Index skipped = 0);

/// By id, whether the tensor is used as indices, itself or through views.
std::vector<bool> index_sources(const Program& program);

std::vector<Training> training_variations(const Training& training);

/// Every step that takes `from` comes to take `to`.
inline void redirect(Program& program, TensorId from, const Arg& to) {
  for (Step& step : program.steps)
    std::ranges::replace_if(step.args, [&](const Arg& arg) { return arg.tensor == from; }, to);
}

}  // namespace tensorcheck
