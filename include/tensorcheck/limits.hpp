// What a case may ask for. Past these it is refused before any work is done.
#pragma once

#include <cstdint>

namespace tensorcheck::limits {

inline constexpr std::int64_t file_bytes = 64 << 20;
inline constexpr std::int64_t nesting = 64;
inline constexpr std::int64_t rank = 32;
/// A call counts as one, and each step that it takes as another.
inline constexpr std::int64_t steps = 10'000;
inline constexpr std::int64_t arguments = 1'000;
inline constexpr std::int64_t functions = 1'000;
inline constexpr std::int64_t call_depth = 64;
/// How deep `vjp` and `jvp` nest. Each level takes several times the steps of the one inside.
inline constexpr std::int64_t derivative_order = 3;
/// The steps taken inside transforms, with those of their derivatives and of every example.
inline constexpr std::int64_t transformed_steps = 1'000'000;
inline constexpr std::int64_t inputs = 10'000;
inline constexpr std::int64_t tensor_elements = 1 << 25;
/// In one `matmul`, and in one of float64 or int64.
inline constexpr std::int64_t multiplications = std::int64_t{1} << 34;
inline constexpr std::int64_t wide_multiplications = 1 << 30;
/// Of those, how many are taken one by one, where real products do not settle an element.
inline constexpr std::int64_t terms_one_by_one = 1 << 27;
/// Over all the tensors of one case, results included.
inline constexpr std::int64_t case_elements = 1 << 27;
/// The steps that each backward call passes through, added up over the calls.
inline constexpr std::int64_t derivative_steps = 1'000'000;
/// Micro-batches times epochs.
inline constexpr std::int64_t micro_batches = 1'000;

/// Throws an InputError if the tensors of a case have this many elements, and that is too many.
void check_case_elements(std::int64_t count);
/// Likewise, if a `matmul` takes so many.
void check_multiplications(std::int64_t count, bool are_wide);
/// Likewise, if so many steps have been taken inside transforms.
void check_transformed_steps(std::int64_t count);
/// Likewise, if calls are nested too deep.
void check_call_depth(std::int64_t depth);
/// Throws the InputError for a `matmul` that is past `terms_one_by_one`.
[[noreturn]] void refuse_terms_one_by_one();

}  // namespace tensorcheck::limits
