// The reference beside PyTorch in float64, on one core: bench-reference [WORK].
// Each side starts from operands that it holds already, and the best of a few turns counts.

#include <ATen/ATen.h>
#include <ATen/Parallel.h>
#include <fmt/format.h>
#include <malloc.h>

#include <tensorcheck/engine.hpp>
#include <tensorcheck/formula.hpp>

#include "adapters/protocol/linux.hpp"
#include "bench/cpu_time.hpp"

namespace tensorcheck {
namespace {

using Ours = const std::vector<Value>&;
using Theirs = const std::vector<at::Tensor>&;

struct Work {
  std::string_view name;
  std::vector<std::vector<Shape>> sizes;  ///< The shapes of the operands, for each size.
  Value (*ours)(Ours);
  at::Tensor (*theirs)(Theirs);
  bool has_backward = false;  ///< Its last operand is then the upstream gradient.
};

Value of(Op op, const Value& x) { return call(op, {x}); }

/// PyTorch takes its fused kernel for four axes.
std::vector<Shape> heads(Index count, Index keys) { return {4, {1, count, keys, 64}}; }

// clang-format off
const std::vector<Work> works{
    {"matmul", {{{400, 400}, {400, 400}}, {{862, 862}, {862, 862}}, {{2048, 64}, {64, 1000}}, {{64, 50, 96}, {96, 70}}},
     [](Ours x) { return matmul(x[0], x[1]); },
     [](Theirs x) { return at::matmul(x[0], x[1]); }},
    {"bias-sum", {{{400, 1000}, {1000}}, {{4000, 1000}, {1000}}},
     [](Ours x) { return sum((x[0] + x[1]) * x[1], Axes{0}); },
     [](Theirs x) { return ((x[0] + x[1]) * x[1]).sum(0); }},
    {"swiglu", {{{100'000}, {100'000}}, {{1'000'000}, {1'000'000}}},
     [](Ours x) { return x[0] * of(Op::sigmoid, x[0]) * x[1]; },
     [](Theirs x) { return x[0] * at::sigmoid(x[0]) * x[1]; }},
    {"tanh-chain", {{{1000, 1000}, {1000, 1000}}},
     [](Ours x) { return where(x[0] > 0, tanh(x[0] * x[1]), exp(x[1]) / sqrt(abs(x[0]) + 1)); },
     [](Theirs x) { return at::where(x[0] > 0, at::tanh(x[0] * x[1]), at::exp(x[1]) / at::sqrt(x[0].abs() + 1)); }},
    {"relu-chain", {{{1000, 1000}, {1000, 1000}}},
     [](Ours x) { return of(Op::square, of(Op::relu, x[0] - x[1])) * x[1] + x[0]; },
     [](Theirs x) { return at::relu(x[0] - x[1]).square() * x[1] + x[0]; }},
    {"gelu", {{{1000, 1000}}},
     [](Ours x) { return of(Op::gelu, x[0]); },
     [](Theirs x) { return at::gelu(x[0]); }},
    {"softmax", {{{1000, 1000}}, {{10'000, 1000}}, {{20'000, 37}}},
     [](Ours x) { return call({.op = Op::softmax, .axis = -1}, {x[0]}); },
     [](Theirs x) { return at::softmax(x[0], -1); }},
    {"layer_norm", {{{1000, 1024}, {1024}, {1024}}},
     [](Ours x) { return call({.op = Op::layer_norm}, x); },
     [](Theirs x) { return at::layer_norm(x[0], x[1].sizes(), x[1], x[2]); }},
    {"rms_norm", {{{1000, 1024}, {1024}}},
     [](Ours x) { return call({.op = Op::rms_norm}, x); },
     [](Theirs x) { return x[0] * at::rsqrt(x[0].square().mean(-1, true) + 1e-5) * x[1]; }},
    {"attention", {heads(2, 128), heads(20, 128), heads(2, 512)},
     [](Ours x) { return call(Op::attention, {x[0], x[1], x[2]}); },
     [](Theirs x) { return at::scaled_dot_product_attention(x[0], x[1], x[2]); }, true},
    {"causal-attention", {heads(2, 128), heads(2, 512)},
     [](Ours x) { return call({.op = Op::attention, .causal = true}, {x[0], x[1], x[2]}); },
     [](Theirs x) { return at::scaled_dot_product_attention(x[0], x[1], x[2], {}, 0, true); }, true},
};
// clang-format on

/// The least that `turn` gives, over three calls or more.
double best_of(const auto& turn) {
  double best = HUGE_VAL, spent = 0;
  for (int turns = 0; turns < 3 || spent < 0.1; ++turns) {
    const double seconds = turn();
    best = std::min(best, seconds);
    spent += seconds;
  }
  return best;
}

double allocated_bytes() {
  const auto heap = mallinfo2();
  return static_cast<double>(heap.uordblks + heap.hblkhd);
}

struct Cost {
  double seconds;
  double bytes_per_element = 0;  ///< That the engine holds afterwards, for each that it holds.
};

Cost cost_of_ours(const Work& work, Theirs operands, DType dtype) {
  Cost cost{};
  cost.seconds = best_of([&] {
    const double before = allocated_bytes();
    Conventions conventions;
    conventions.half_accumulator = HalfAccumulator::float32;
    Engine engine(conventions);
    std::vector<Value> x;
    x.reserve(operands.size());
    for (const at::Tensor& each : operands) {
      const std::span values(each.data_ptr<double>(), each.numel());
      x.push_back(engine.input(Array::from(dtype, each.sizes(), values), each.requires_grad()));
    }
    const double seconds = cpu_seconds_of([&] {
      const Value result = work.ours(x);
      if (work.has_backward) call(Op::backward, {result, x.back()});
    });
    Index elements = 0;
    for (const Tensor& each : engine.tensors()) elements += each.size();
    cost.bytes_per_element = (allocated_bytes() - before) / static_cast<double>(elements);
    return seconds;
  });
  return cost;
}

void measure(const Work& work, const std::vector<Shape>& shapes) {
  std::vector<at::Tensor> x;
  x.reserve(shapes.size());
  for (const Shape& shape : shapes)
    x.push_back(at::randn(shape, at::kDouble).requires_grad_(work.has_backward));
  x.back().requires_grad_(false);
  const double theirs = best_of([&] {
    return cpu_seconds_of([&] {
      const at::Tensor result = work.theirs(x);
      if (work.has_backward) result.backward(x.back());
    });
  });
  fmt::print("{:17}{:18}{:9.2f}", work.name, format_list(shapes[0]), 1e3 * theirs);
  for (const DType dtype : {DType::float32, DType::bfloat16, DType::float64}) {
    const Cost ours = cost_of_ours(work, x, dtype);
    fmt::print("{:10.1f} {:6.1f}x", 1e3 * ours.seconds, ours.seconds / theirs);
    if (dtype == DType::float32 && !work.has_backward)
      fmt::print("{:6.1f}", ours.bytes_per_element);
    if (dtype == DType::float32 && work.has_backward) fmt::print("{:6}", "");
  }
  fmt::print("\n");
  std::fflush(stdout);
}

}  // namespace
}  // namespace tensorcheck

int main(int argc, char** argv) {
  using namespace tensorcheck;
  os::keep_freed_memory();  // As the command does. It speeds PyTorch up too.
  at::set_num_threads(1);
  at::manual_seed(1);
  fmt::print("{:35}{:>9}{:>18}{:>6}{:>18}{:>18}\n", "milliseconds", "PyTorch", "float32", "bytes",
             "bfloat16", "float64");
  for (const Work& work : works) {
    if (argc > 1 && work.name != argv[1]) continue;
    for (const std::vector<Shape>& shapes : work.sizes) measure(work, shapes);
  }
}
