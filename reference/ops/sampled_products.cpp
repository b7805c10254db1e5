#include "reference/ops/sampled_products.hpp"

#include <tensorcheck/core/real_product.hpp>

#include "reference/engine/sampler.hpp"

namespace tensorcheck {
namespace {

template <class T>
void multiply_in(const Arithmetic& in, const RandomRounding& rounding, const Tensor& out,
                 const Tensor& a, const Tensor& b) {
  const auto numbers = [&](const Tensor& matrix, double factor) {
    const Tensor dense = matrix.copy();
    settle(dense, rounding);
    std::vector<T> all(dense.size());
    dense.storage->elements.with_arrays([&](const auto* mids, const auto* radii) {
      for (std::size_t i = 0; i < all.size(); ++i)
        all[i] = radii[i] == HUGE_VAL ? NAN : static_cast<T>(mids[i] * factor);
    });
    return all;
  };
  const RealProduct<T> product(numbers(a, rounding.scale), numbers(b, 1), a.shape[1]);
  const DType accumulator = in.accumulator().dtype;
  for (Index i = 0; i < out.shape[0]; ++i) {
    const ElementRow row{out.storage->elements, out.offset + (i * out.strides[0]), out.strides[1]};
    fill_row(row, out.shape[1], suit_blocks(out), [&]<class B>(const At<B>& at) {
      const B sum{at(product[i]) / rounding.scale};
      return sum.is_finite() ? in.convert(sum, accumulator) : B::undecided();
    });
  }
}

}  // namespace

void sampled_products(const Arithmetic& in, const Tensor& out, const Tensor& a, const Tensor& b) {
  const RandomRounding rounding = in.sample.value_or(RandomRounding());
  const bool rounds = rounding.amount > 0;
  auto* multiply = rounds ? multiply_in<float> : multiply_in<double>;
  if (is_wide(in.dtype)) multiply = rounds ? multiply_in<double> : multiply_in<Real>;
  multiply(in, rounding, out, a, b);
}

}  // namespace tensorcheck
