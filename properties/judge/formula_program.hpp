// The formula of a `check_function` case as a program, for both its bounds and its samples.
#pragma once

#include <tensorcheck/conventions.hpp>

#include "properties/judge/function_case.hpp"

namespace tensorcheck {

/// For a kernel whose functions are accurate to a few units of this dtype.
Conventions kernel_conventions(const FunctionCase& asked, DType precision);

DType coarser_float(DType a, DType b);

/// The program with no float dtype wider than `widest`, nor than the one given for its name.
Json narrowed_program(Json program, DType widest, const std::map<std::string, DType>& by_name = {});

/// With its inputs' values.
Program program_with_values(const FunctionCase& asked, const Json& json);

TensorId tensor_named(const Program& program, const std::string& name);

/// A small whole constant may be an exponent, and is the same in every kernel.
bool is_exact_constant(const FunctionInput& input);

/// Gives the input the error that the tracer states for it, and `further` relative error.
void widen_input(const Tensor& tensor, const FunctionInput& input, Real further);

// Masks of -inf. The reference leaves a gradient through an infinity undecided, and also what comes
// of the lowest float. A masked score has no weight, and neither has one that is merely very low.
// So the case is evaluated again with a very low number for each mask.

Real finite_mask_for(const Json& program);

/// Puts `low` in the place of each mask, in the inputs and the formula. False if there is none.
bool replace_masks(FunctionCase& asked, Json& program, Real low);

/// The size of the smallest input that is not all zeros, and at most 1. A formula may multiply its
/// inputs, so a result can be as small as any of them.
Real smallest_input_scale(const FunctionCase& asked);

}  // namespace tensorcheck
