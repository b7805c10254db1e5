// Faults of vector tails, size thresholds, precision and special values.

#include <numeric>

#include "tests/planted/planted.hpp"

namespace tensorcheck::planted {
namespace {

using enum DType;

Real total(const std::vector<Real>& lane) {
  return std::accumulate(lane.begin(), lane.end(), 0.0L);
}

/// The elements at the positions that `lost(position, size)` picks stay zero.
template <class Lost>
void lose(Site& s, Lost lost) {
  const Tensor& result = s.take();
  Index position = 0;
  update(result,
         [&](const Ball& each) { return lost(position++, result.size()) ? Ball{0} : each; });
}

bool in_tail(Index position, Index size, Index width) {
  return size > width && position >= size - (size % width);
}

void half_accumulator(Conventions& conventions) {
  conventions.half_accumulator = HalfAccumulator::float32;
}

Real summed_in(DType dtype, const std::vector<Real>& lane) {
  return std::accumulate(lane.begin(), lane.end(), 0.0L,
                         [&](Real a, Real b) { return round_to(dtype, a + b); });
}

Real toward_zero(Real value) {
  const auto nearest = static_cast<float>(value);
  return std::abs(nearest) > std::abs(value) ? std::nextafter(nearest, 0.0F) : nearest;
}

// clang-format off
constexpr auto numeric_plants = std::to_array<Plant>({
    {"tail-of-8", "multiply", [](Site& s) { if (s.is(Op::multiply)) lose(s, [](Index i, Index n) { return in_tail(i, n, 8); }); }},
    {"tail-of-16-float32", "sqrt", [](Site& s) { if (s.is(Op::sqrt, float32)) lose(s, [](Index i, Index n) { return in_tail(i, n, 16); }); }},
    {"tail-of-64-int8", "add", [](Site& s) { if (s.is(Op::add, int8)) lose(s, [](Index i, Index n) { return in_tail(i, n, 64); }); }},
    {"whole-vectors-only", "greater", [](Site& s) { if (s.is(Op::greater)) lose(s, [](Index i, Index n) { return n % 32 == 0 && i == n - 1; }); }},
    {"lane-tail-dropped", "sum", [](Site& s) { if (s.is(Op::sum, float32)) s.fold([](std::vector<Real> lane) {
       if (lane.size() > 32) lane.resize(lane.size() / 4 * 4);
       return total(lane); }); }},
    {"min-skips-tail", "min", [](Site& s) { if (s.is(Op::min, int32)) s.fold([](std::vector<Real> lane) {
       if (lane.size() > 16) lane.resize(lane.size() / 16 * 16);
       return std::ranges::min(lane); }); }},

    {"past-1024", "subtract", [](Site& s) { if (s.is(Op::subtract)) lose(s, [](Index i, Index) { return i == 1024; }); }},
    {"past-4096-in-place", "add_assign", [](Site& s) { if (s.is(Op::add_assign)) lose(s, [](Index i, Index n) { return n > 4096 && i == n / 2; }); }},
    {"parallel-sum", "sum", [](Site& s) { if (s.is(Op::sum) && s.operand().size() > 32768) lose(s, [](Index i, Index n) { return i == n - 1; }); }},
    {"index-of-15-bits", "add", [](Site& s) { if (s.is(Op::add)) lose(s, [](Index i, Index) { return i >= 32768; }); }},

    {"divide-through-float32", "divide", [](Site& s) { if (s.is(Op::divide, float64)) s.corrupt([](Index, Real x) { return round_to(float32, x); }); }},
    {"exp-12-ulps-off", "exp", [](Site& s) { if (s.is(Op::exp, float64)) s.corrupt([](Index, Real x) { return x == 1 ? x : x * (1 + (24 * 0x1p-53L)); }); }},
    {"rounds-toward-zero", "add", [](Site& s) { if (s.is(Op::add, float32)) s.map([](Real a, Real b) { return toward_zero(a + b); }); }},
    {"int64-through-double", "multiply", [](Site& s) { if (s.is(Op::multiply, int64)) s.corrupt([](Index, Real x) { return std::min(round_to(float64, x), 0x1p63L - 1); }); }},
    {"half-accumulator", "sum", [](Site& s) { if (s.is(Op::sum, bfloat16)) s.fold([](const std::vector<Real>& lane) { return summed_in(bfloat16, lane); }); }, half_accumulator},
    {"mean-in-float32", "mean", [](Site& s) { if (s.is(Op::mean, float64)) s.fold([](const std::vector<Real>& lane) { return summed_in(float32, lane) / std::ssize(lane); }); }},
    {"scalar-through-float32", "subtract", [](Site& s) {
       if (s.step.op != Op::subtract || !s.step.args[1].is_float) return;
       Step changed = s.step;
       changed.args[1].scalar = round_to(float32, changed.args[1].scalar);
       s.take(changed); }},
    {"tanh-by-exp", "tanh", [](Site& s) { if (s.is(Op::tanh, float32)) s.map([](Real x, Real) { return 1 - round_to(float32, 2 / (std::exp(2 * x) + 1)); }); }},
    {"cast-rounds", "astype", [](Site& s) { if (s.is(Op::astype, float32) && s.step.dtype == int32) s.map([](Real x, Real) { return std::abs(x) < 1e9 ? std::rint(x) : x; }); }},

    {"zero-minus-x", "negative", [](Site& s) { if (s.is(Op::negative, float32)) s.map([](Real x, Real) { return 0 - x; }); }},
    {"flushes-subnormals", "multiply", [](Site& s) { if (s.is(Op::multiply, float32)) s.corrupt([](Index, Real x) { return std::abs(x) < 0x1p-126L ? 0 * x : x; }); }},
    {"max-starts-at-zero", "max", [](Site& s) { if (s.is(Op::max)) s.corrupt([](Index, Real x) { return x < 0 ? 0 : x; }); }},
    {"not-greater", "less_equal", [](Site& s) { if (s.is(Op::less_equal, float64)) s.map([](Real a, Real b) { return a > b ? 0 : 1; }); }},
    {"zero-ends-product", "prod", [](Site& s) { if (s.is(Op::prod, float64)) s.fold([](std::vector<Real> lane) {
       return std::accumulate(lane.begin(), lane.end(), 1.0L, [](Real a, Real b) { return a == 0 && !std::isfinite(b) ? a : a * b; }); }); }},
    {"overflow-saturates", "add", [](Site& s) { if (s.is(Op::add, float16)) s.map([](Real a, Real b) { return std::isfinite(a + b) ? std::clamp<Real>(a + b, -65504, 65504) : a + b; }); }},
    {"remainder-truncates", "remainder", [](Site& s) { if (s.is(Op::remainder, int32)) s.map([](Real a, Real b) { return b == 0 ? 0 : std::fmod(a, b); }); }},
    {"empty-product-is-zero", "prod", [](Site& s) { if (s.is(Op::prod) && s.operand().size() == 0) lose(s, [](Index, Index) { return true; }); }},
    {"abs-of-lowest", "abs", [](Site& s) { if (s.is(Op::abs, int16)) s.map([](Real x, Real) { return std::min<Real>(std::abs(x), 32767); }); }},
});
// clang-format on

}  // namespace

std::span<const Plant> numeric_faults() { return numeric_plants; }

}  // namespace tensorcheck::planted
