// The errors that a case's tensors have in samples: evaluations that round at random.
#pragma once

#include <tensorcheck/engine.hpp>

namespace tensorcheck {

/// Of one tensor, in row-major order. An error is NaN where its sample gave no finite value.
struct SampledErrors {
  DType dtype = DType::float64;
  Shape shape;
  std::vector<Real> exact;      ///< NaN where it is not known, or not to be judged.
  std::vector<double> nearest;  ///< Those of the formula as it is written.
  std::vector<std::vector<double>> random;
  Real operand_scale = 0;  ///< As undecided.hpp takes it.
};

class Sampling {
 public:
  /// Changes an input before a sample takes its first step.
  using Preparation = std::function<void(const Input&, const Tensor&, Sampler&)>;

  /// Disturbs each input in its own dtype.
  static void disturb(const Input& input, const Tensor& tensor, Sampler& sampler);

  /// The program and the conventions must outlive it. Its random choices follow from the inputs.
  Sampling(const Program& program, const Conventions& conventions, std::vector<TensorId> ids,
           Preparation prepare = disturb);

  void take_up_to(std::size_t samples);

  /// Leaves out the elements whose exact value is not within this bound, or is `too_large`.
  void restrict(std::size_t place, const Tensor& bound, Real operand_scale,
                Real too_large = infinity);

  /// By the place of its id.
  [[nodiscard]] const SampledErrors& operator[](std::size_t place) const { return errors_[place]; }

 private:
  [[nodiscard]] std::vector<Tensor> evaluate(Sampler sampler) const;

  const Program* program_;
  const Conventions* conventions_;
  std::vector<TensorId> ids_;
  Preparation prepare_;
  std::uint64_t seed_;
  std::vector<SampledErrors> errors_;
  std::size_t taken_ = 0;
};

/// A smaller error is left to the bound, since stable algorithms differ by so much in float32. It
/// is 2^-14 of the tensor's largest value, and for one that cancels, 2^-19 of its operands.
inline Real least_notable_error(Real largest, Real operand_scale) {
  return std::max(0x1p-14 * largest, 0x1p-19 * operand_scale);
}

/// Whether the bound admits a notable error, in a tensor that is small enough to be sampled.
bool leaves_much_open(const Tensor& bound, Real operand_scale);

/// Whether the values are so near the bound's midpoints that no sample need be taken.
bool is_plainly_accurate(const Tensor& bound, std::span<const Real> observed, Real operand_scale);

}  // namespace tensorcheck
