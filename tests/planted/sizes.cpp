// Faults that begin where a kernel changes its code: at a tile, a vector's tail, or a thread's
// share.

#include <numeric>

#include "tests/planted/planted.hpp"

namespace tensorcheck::planted {
namespace {

using Numbers = std::vector<Real>;

Index last_extent(const Site& s) { return s.operand().rank() == 0 ? 0 : s.operand().shape.back(); }

/// The last element of the result is never written, and shows what lay there.
void lose_last_element(Site& s) {
  const Tensor& result = s.take();
  Elements& elements = result.storage->elements;
  const Index last = elements.size() - 1;
  elements.set(last, {elements[last].mid == 0 ? 1.0L : 0.0L});
}

bool has_extents_past(const Site& s, Index least) {
  return s.is(Op::matmul) && s.operand(0).rank() == 2 && s.operand(1).rank() == 2 &&
         std::min({s.operand(0).shape[0], s.operand(0).shape[1], s.operand(1).shape[1]}) > least;
}

void drop_last_inner_term(Site& s) {
  const Tensor left = s.operand().copy();
  Index i = 0;
  update(left, [&](const Ball& each) { return ++i % last_extent(s) == 0 ? Ball{0} : each; });
  s.take_with(0, left);
}

void matmul_past_4(Site& s) {
  if (has_extents_past(s, 4)) drop_last_inner_term(s);
}

void matmul_partial_tile(Site& s) {
  if (has_extents_past(s, 128) && last_extent(s) % 64 != 0) drop_last_inner_term(s);
}

void matmul_large_transposed(Site& s) {
  if (!has_extents_past(s, 128) || s.operand(1).is_contiguous()) return;
  Tensor dense = s.operand(1);
  dense.strides = row_major_strides(dense.shape);
  if (dense.offset + dense.size() <= std::ssize(dense.storage->elements)) s.take_with(1, dense);
}

void tail_of_127(Site& s) {
  if (s.is(Op::tanh) && last_extent(s) == 127 && s.operand().is_contiguous()) lose_last_element(s);
}

void first_axis_of_513(Site& s) {
  if (s.is(Op::subtract) && s.operand().rank() > 1 && s.operand().shape[0] == 513)
    lose_last_element(s);
}

void exactly_1024(Site& s) {
  if (s.is(Op::layer_norm) && last_extent(s) == 1024) lose_last_element(s);
}

void max_skips_past_256(Site& s) {
  if (!s.is(Op::max) || s.operand().size() <= 256) return;
  s.fold([](Numbers lane) {
    if (lane.size() > 256 && lane.size() % 256 == 1) lane.pop_back();
    const auto nan = std::ranges::find_if(lane, [](Real x) { return std::isnan(x); });
    return nan != lane.end() ? *nan : std::ranges::max(lane);
  });
}

void argmax_in_16_bits(Site& s) {
  if (s.is(Op::argmax) && s.operand().size() > 65536)
    s.corrupt([](Index, Real x) { return std::fmod(x, 65536.0L); });
}

void scan_drops_the_carry(Site& s) {
  if (!s.is(Op::cumulative_sum) || s.operand().size() <= 512 || s.operand().dtype == DType::boolean)
    return;
  s.along([](Numbers lane) {
    for (std::size_t i = 1; i < lane.size(); ++i) lane[i] += i % 512 == 0 ? 0 : lane[i - 1];
    return lane;
  });
}

void all_skips_the_tail(Site& s) {
  if (!s.is(Op::all) || s.operand().size() < 255) return;
  s.fold([](Numbers lane) {
    if (lane.size() >= 255) lane.resize(lane.size() / 64 * 64);
    return std::ranges::count(lane, 0) == 0 ? 1 : 0;
  });
}

void two_long_axes(Site& s) {
  const auto is_long = [](Index extent) { return extent > 128; };
  if (s.is(Op::tril) && std::ranges::count_if(s.operand().shape, is_long) > 1) lose_last_element(s);
}

void threads_ignore_strides(Site& s) {
  if (s.is(Op::sigmoid) && s.operand().size() > 65536 && !s.operand().is_contiguous())
    lose_last_element(s);
}

void threads_lose_a_term(Site& s) {
  if (!s.is(Op::sum) || s.operand().size() <= 65536) return;
  s.fold([](const Numbers& lane) {
    return std::accumulate(lane.begin(), lane.end() - (lane.size() > 65536 ? 1 : 0), 0.0L);
  });
}

void many_indices(Site& s) {
  if (s.is(Op::take) && s.operand(1).size() > 1000) lose_last_element(s);
}

void past_a_million(Site& s) {
  if (s.is(Op::multiply) && std::max(s.operand(0).size(), s.operand(1).size()) > 1'000'000)
    lose_last_element(s);
}

void long_softmax_gradient(Site& s) {
  if (!s.is(Op::log_softmax) || last_extent(s) <= 1024) return;
  s.differentiate_as([&] { return s.value() * 1; });
}

/// It counts the micro-batches of a window in six bits.
void window_of_64(Training& training, Conventions& /*unused*/) {
  training.window = std::min<Index>(training.window, 64);
}

void stops_at_128(Training& training, Conventions& /*unused*/) {
  training.micro_batches.resize(std::min<std::size_t>(training.micro_batches.size(), 128));
}

constexpr Plant at_size(std::string_view name, std::string_view op, void (*at_step)(Site&),
                        std::string_view property) {
  return {.name = name, .op = op, .at_step = at_step, .sought_in = property};
}

constexpr auto size_plants = std::to_array<Plant>({
    at_size("matmul-past-4", "matmul", matmul_past_4, "sizes/matmul"),
    at_size("matmul-partial-tile", "matmul", matmul_partial_tile, "sizes/matmul"),
    at_size("matmul-large-transposed", "matmul", matmul_large_transposed, "sizes/matmul"),
    at_size("tail-of-127", "tanh", tail_of_127, "sizes/edges"),
    at_size("first-axis-of-513", "subtract", first_axis_of_513, "sizes/edges"),
    at_size("norm-of-1024", "layer_norm", exactly_1024, "sizes/edges"),
    at_size("max-skips-past-256", "max", max_skips_past_256, "sizes/edges"),
    at_size("scan-drops-the-carry", "cumulative_sum", scan_drops_the_carry, "sizes/edges"),
    at_size("all-skips-the-tail", "all", all_skips_the_tail, "sizes/edges"),
    at_size("many-indices", "take", many_indices, "sizes/edges"),
    at_size("argmax-in-16-bits", "argmax", argmax_in_16_bits, "sizes/threads"),
    at_size("two-long-axes", "tril", two_long_axes, "sizes/threads"),
    at_size("threads-ignore-strides", "sigmoid", threads_ignore_strides, "sizes/threads"),
    at_size("threads-lose-a-term", "sum", threads_lose_a_term, "sizes/threads"),
    at_size("past-a-million", "multiply", past_a_million, "sizes/million"),
    at_size("long-softmax-gradient", "log_softmax", long_softmax_gradient, "sizes/gradients"),
    {.name = "window-of-64",
     .op = "train",
     .in_training = window_of_64,
     .sought_in = "accumulation/long"},
    {.name = "stops-at-128",
     .op = "train",
     .in_training = stops_at_128,
     .sought_in = "accumulation/long"},
});

}  // namespace

std::span<const Plant> size_faults() { return size_plants; }

}  // namespace tensorcheck::planted
