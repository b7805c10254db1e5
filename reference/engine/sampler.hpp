// The random choices of one sample. core/random_rounding.hpp says what a sample is.
#pragma once

#include <random>

#include <tensorcheck/core/random_rounding.hpp>
#include <tensorcheck/core/tensor.hpp>

namespace tensorcheck {

struct Invocation;

class Sampler {
 public:
  enum class Rounding : std::uint8_t {
    none,     ///< It gives the true result, from which the errors of the others are measured.
    nearest,  ///< It takes the formula as it is written.
    random,
  };

  Sampler(Rounding rounding, std::uint64_t seed) : rounding_(rounding), random_(seed) {}

  RandomRounding next_step();

  /// Which of so many usual formulas it takes.
  std::size_t pick(std::size_t count);

  /// Rounds an operand once more. A stable algorithm is exact for operands that are so far off.
  void disturb(const Tensor& operand, DType precision);

 private:
  double fraction();

  Rounding rounding_;
  std::mt19937_64 random_;
};

/// Replaces each ball that is left in a result by one of its values.
void settle(const Tensor& result, const RandomRounding& rounding);

/// In a sample, a radius is an error in which the uses of a value may differ. Steps carry it on as
/// in a bound, so that such errors never cancel, until a matmul or the reader of a result settles
/// it.
void finish_sampled_step(const Invocation& call, const Tensor& result,
                         const RandomRounding& rounding);

}  // namespace tensorcheck
