#pragma once

#include <gtest/gtest.h>

#include <tensorcheck/error.hpp>
#include <tensorcheck/evaluate.hpp>

namespace tensorcheck {

inline Array array_of(Shape shape, std::vector<Real> values, DType dtype = DType::float64) {
  return {dtype, std::move(shape), std::move(values)};
}

using Values = std::vector<Real>;
inline Values values_of(const Value& x) { return x.tensor().to_array().values; }

/// The message of the InputError that `work` throws.
template <class Work>
std::string error_of(Work work) {
  try {
    work();
  } catch (const InputError& error) {
    return error.what();
  }
  return "no error";
}

/// The number of the rule under which `work` is refused.
template <class Work>
std::string_view refusal_of(Work work) {
  try {
    work();
  } catch (const Refusal& refusal) {
    return refusal.rule.number;
  }
  return "no refusal";
}

inline ::testing::AssertionResult mentions(const std::string& text, std::string_view part) {
  if (text.find(part) != std::string::npos) return ::testing::AssertionSuccess();
  return ::testing::AssertionFailure() << "'" << text << "' lacks '" << part << "'";
}

}  // namespace tensorcheck
