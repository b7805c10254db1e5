#include <fmt/format.h>

#include <tensorcheck/error.hpp>
#include <tensorcheck/limits.hpp>

namespace tensorcheck::limits {

void check_case_elements(std::int64_t count) {
  if (count <= case_elements) return;
  throw InputError(
      fmt::format("the case's tensors are past the limit of {} elements in all", case_elements));
}

void check_multiplications(std::int64_t count, bool are_wide) {
  const std::int64_t limit = are_wide ? wide_multiplications : multiplications;
  if (count <= limit) return;
  throw InputError(fmt::format("{} multiplications are past the limit of {} in a matmul{}", count,
                               limit, are_wide ? " of a 64-bit dtype" : ""));
}

void refuse_terms_one_by_one() {
  throw InputError(fmt::format(
      "the elements of this matmul that may be NaN or overflow are past the limit of {} terms",
      terms_one_by_one));
}

void check_transformed_steps(std::int64_t count) {
  if (count <= transformed_steps) return;
  throw InputError(fmt::format("the steps that vjp, jvp and vmap come to are past the limit of {}",
                               transformed_steps));
}

void check_call_depth(std::int64_t depth) {
  if (depth > call_depth)
    throw InputError(fmt::format("calls are nested past the limit of {}", call_depth));
}

}  // namespace tensorcheck::limits
