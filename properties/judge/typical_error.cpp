#include "properties/judge/typical_error.hpp"

#include <tensorcheck/core/map.hpp>

#include "reference/engine/sampler.hpp"

namespace tensorcheck {
namespace {

std::uint64_t seed_of(const Program& program) {
  constexpr std::size_t most_values = 64;
  std::uint64_t seed = 0;
  for (const Input& input : program.inputs) {
    for (const Real value : input.data.values | std::views::take(most_values))
      seed = (std::rotl(seed, 7) * 31) + std::bit_cast<std::uint64_t>(static_cast<double>(value));
  }
  return seed;
}

/// `of(position, value)` for each element that has a finite value, and NaN for the others.
template <class T>
std::vector<T> of_finite_values(const Tensor& tensor, const Shape& shape, const auto& of) {
  std::vector<T> all(element_count(shape), NAN);
  if (!tensor.storage || tensor.shape != shape) return all;
  const Tensor dense = tensor.contiguous();
  dense.storage->elements.with_arrays([&](const auto* mids, const auto* radii) {
    for (Index i = 0, at = dense.offset; i < std::ssize(all); ++i, ++at) {
      if (std::isfinite(mids[at]) && radii[at] < HUGE_VAL) all[i] = static_cast<T>(of(i, mids[at]));
    }
  });
  return all;
}

std::vector<double> errors_in(const Tensor& sample, const SampledErrors& known) {
  return of_finite_values<double>(sample, known.shape,
                                  [&](Index i, Real value) { return value - known.exact[i]; });
}

Real notable_in(const Tensor& bound, Real operand_scale) {
  const auto size = [](const auto& each) {
    return num::select(each.is_finite(), num::abs(each.mid), 0);
  };
  return least_notable_error(largest_of(bound, size), operand_scale);
}

}  // namespace

void Sampling::disturb(const Input& /*input*/, const Tensor& tensor, Sampler& sampler) {
  sampler.disturb(tensor, tensor.dtype);
}

Sampling::Sampling(const Program& program, const Conventions& conventions,
                   std::vector<TensorId> ids, Preparation prepare)
    : program_(&program),
      conventions_(&conventions),
      ids_(std::move(ids)),
      prepare_(std::move(prepare)),
      seed_(seed_of(program)) {
  for (const Tensor& exact : evaluate({Sampler::Rounding::none, seed_})) {
    errors_.push_back(
        {exact.dtype, exact.shape,
         of_finite_values<Real>(exact, exact.shape, [](Index, Real x) { return x; })});
  }
}

std::vector<Tensor> Sampling::evaluate(Sampler sampler) const {
  std::vector<Tensor> tensors(ids_.size());
  try {
    Engine engine(*conventions_, {.sampler = &sampler});
    engine.load_inputs(*program_);
    for (const Input& input : program_->inputs) prepare_(input, engine.tensor(input.id), sampler);
    for (const Step& step : program_->steps) engine.take(step);
    for (std::size_t i = 0; i < ids_.size(); ++i)
      settle(tensors[i] = engine.tensor(ids_[i]), sampler.next_step());
  } catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch)
    // A rounding has changed an index or a shape, so this sample has no values.
  }
  return tensors;
}

void Sampling::take_up_to(std::size_t samples) {
  if (taken_ == 0) {
    for (auto each = errors_.begin();
         const Tensor& x : evaluate({Sampler::Rounding::nearest, seed_})) {
      each->nearest = errors_in(x, *each);
      ++each;
    }
  }
  for (; taken_ < samples; ++taken_) {
    const std::vector<Tensor> sample = evaluate({Sampler::Rounding::random, seed_ + taken_});
    for (std::size_t i = 0; i < sample.size(); ++i)
      errors_[i].random.push_back(errors_in(sample[i], errors_[i]));
  }
}

void Sampling::restrict(std::size_t place, const Tensor& bound, Real operand_scale,
                        Real too_large) {
  SampledErrors& errors = errors_[place];
  if (errors.shape != bound.shape) errors.exact.clear();
  errors.shape = bound.shape;
  errors.operand_scale = operand_scale;
  errors.exact.resize(bound.size(), not_a_number);
  for (auto exact = errors.exact.begin(); const Ball& ball : bound) {
    const bool fits = ball.is_undecided() || std::abs(*exact - ball.mid) <= ball.radius;
    if (!fits || std::abs(*exact) >= too_large) *exact = not_a_number;
    ++exact;
  }
}

bool leaves_much_open(const Tensor& bound, Real operand_scale) {
  constexpr Index most_elements = 1 << 22;  // All samples of so many take a gigabyte.
  if (!is_float(bound.dtype) || bound.size() > most_elements || all_exact(bound)) return false;
  const Real notable = notable_in(bound, operand_scale);
  return !all_elements(bound, [&](const auto& each) { return each.radius <= notable; });
}

bool is_plainly_accurate(const Tensor& bound, std::span<const Real> observed, Real operand_scale) {
  // Only many elements can show a bias below the last bit.
  constexpr Index enough_for_a_bias = 128;
  const double last_bit =
      bound.size() < enough_for_a_bias ? 2 * limits_of(bound.dtype).unit_roundoff : 0;
  const Real notable = notable_in(bound, operand_scale);
  return all_pairs(bound, observed, [&](const auto& ball, const auto& value) {
    return !ball.is_undecided() &&
           num::abs(value - ball.mid) <= num::max(last_bit * num::abs(ball.mid), notable);
  });
}

}  // namespace tensorcheck
