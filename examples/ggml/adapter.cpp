// An adapter for ggml's CPU backend. Each op is ggml's own call, with no guard. What ggml does not
// take is declared as its domain, and so is never sent.

#include <iostream>
#include <memory>

#include <tensorcheck/library.hpp>
#include <tensorcheck/serve.hpp>

#include "arena.hpp"

namespace {

using namespace tensorcheck;
using Ggml = Library<::Tensor>;
using X = const Operands<::Tensor>&;

constexpr DTypeSet only_float32{DType::float32};

/// For each of ggml's dimensions of the operand, the one that it becomes.
Extents destinations(X x) {
  Extents to{0, 1, 2, 3};
  for (Index axis = 0; axis < x[0].rank; ++axis)
    to.at(x[0].dimension(x.axes(0)[axis])) = x[0].dimension(axis);
  return to;
}

// clang-format off
void add_ops(Ggml& ggml, Arena& arena) {
  ggml_context* c = arena.context;
  const auto unary  = [&, c](auto call) { return [&, c, call](X x) { return arena.computed(call(c, x[0]), x[0].rank); }; };
  const auto binary = [&, c](auto call) { return [&, c, call](X x) { return arena.computed(call(c, x[0], x[1]), x[0].rank); }; };
  const auto shaped = [&, c](auto call) { return [&, c, call](X x) {
    const Extents to = extents_of(x.step().shape);
    return arena.computed(call(c, x[0], to[0], to[1], to[2], to[3]), std::ssize(x.step().shape)); }; };

  ggml.on("add",             binary(ggml_add));
  ggml.on("subtract",        binary(ggml_sub));
  ggml.on("multiply",        binary(ggml_mul));
  ggml.on("divide",          binary(ggml_div));
  ggml.on("add_assign",      binary(ggml_add_inplace));
  ggml.on("subtract_assign", binary(ggml_sub_inplace));
  ggml.on("multiply_assign", binary(ggml_mul_inplace));
  ggml.on("divide_assign",   binary(ggml_div_inplace));
  ggml.on("negative",        unary(ggml_neg));
  ggml.on("abs",             unary(ggml_abs));
  ggml.on("exp",             unary(ggml_exp));
  ggml.on("log",             unary(ggml_log));
  ggml.on("sqrt",            unary(ggml_sqrt));
  ggml.on("tanh",            unary(ggml_tanh));
  ggml.on("copy",            unary(ggml_cont));
  ggml.on("broadcast_to",    shaped(ggml_repeat_4d));
  ggml.on("reshape",         shaped(ggml_reshape_4d));
  ggml.on("mean",    only_float32, unary(ggml_mean));
  ggml.on("softmax", only_float32, unary(ggml_soft_max));
  ggml.on("sum", [&, c](X x) { return arena.computed(x.step().axes ? ggml_sum_rows(c, x[0]) : ggml_sum(c, x[0]), x.step().keepdims ? x[0].rank : 0); });
  ggml.on("assign", [&, c](X x) { arena.computed(ggml_cpy(c, x[1], x[0]), x[0].rank); });
  ggml.on("astype", [&, c](X x) { return arena.computed(ggml_cast(c, x[0], type_of(x.step().dtype)), x[0].rank); });
  ggml.on("concat", [&, c](X x) { return arena.computed(ggml_concat(c, x[0], x[1], x[0].dimension(x.step().axis)), x[0].rank); });
  // ggml_mul_mat(w, x) is x times the transpose of w.
  ggml.on("matmul", [&, c](X x) { return arena.computed(ggml_mul_mat(c, ggml_cont(c, ggml_transpose(c, x[1])), x[0]), x[0].rank); });
  ggml.on("permute_dims", [&, c](X x) {
    const Extents to = destinations(x);
    return arena.computed(ggml_permute(c, x[0], to[0], to[1], to[2], to[3]), x[0].rank); });

  // A loss is one number, so a seed weighs the output.
  ggml.on("backward",  only_float32, [&, c](X x) { arena.backward(ggml_sum(c, x.step().args.size() == 2 ? ggml_mul(c, x[1], x[0]) : x[0])); });
  ggml.on("grad",      only_float32, [&, c](X x) { return arena.computed(ggml_dup(c, arena.gradient_of(x[0])), x[0].rank); });
  ggml.on("zero_grad", only_float32, [&](X x) { ggml_set_zero(arena.gradient_of(x[0])); });
}

void declare_domain(Ggml& ggml) {
  const OpSet arithmetic = OpSet::range(Op::add, Op::divide) | OpSet::range(Op::add_assign, Op::divide_assign);
  const Op softmax = Op::softmax;
  const Op concat = Op::concat;
  const std::string dense_rows = "rank(a) == 0 || stride(a, -1) == 1";
  const std::string gaps = "rows with gaps, on which the kernels assert";
  const std::string last_axis = "axes == 1 && reduces(-1) && keepdims";

  ggml.only_if(arithmetic, "fits(b, a)", "broadcasts of the first operand (ggml_can_repeat)");
  ggml.only_if(arithmetic | math_ops | OpSet{Op::negative, Op::abs, Op::matmul, Op::broadcast_to}, dense_rows, gaps);
  ggml.only_if({Op::assign}, "same_shape(a, b)", "broadcasts in ggml_cpy");
  ggml.only_if({Op::reshape, softmax}, "is_contiguous(a)", "views in ggml_reshape and ggml_soft_max, which assert");
  ggml.only_if({Op::reshape}, "!infers_extent", "an extent of -1");
  ggml.only_if({softmax}, "axis == rank(a) - 1", "a softmax along another axis than the last");
  ggml.only_if({Op::mean}, last_axis, "reductions but of the last axis, which is kept");
  ggml.only_if({Op::sum}, "every_axis || " + last_axis + " && dtype(a) == float32 && stride(a, -1) == 1", "sums but of all, or of dense float32 rows");
  ggml.only_if({concat}, "operands == 2 && rank(a) == rank(b)", "joins but of two tensors");
  ggml.only_if({Op::matmul}, "rank(b) >= 2 && rank(a) >= rank(b) && size(result) / extent(b, -1) == size(a) / extent(a, -1)",
               "vectors in matmul, and broadcasts of its first operand (ggml_can_mul_mat)");
  ggml.only_if({Op::broadcast_to, Op::matmul}, "!has(must-refuse)", "extents that do not broadcast, which ggml_repeat and ggml_mul_mat tile (ggml.h)");
  ggml.only_if({Op::backward}, "operands == 1 || rank(b) == 0 || stride(b, -1) == 1", gaps);
  ggml.only_if({Op::matmul}, "!has_gradient(b) || size(b) / extent(b, -1) / extent(b, -2) == size(a) / extent(a, -1) / extent(a, -2)",
               "the gradient of a matrix that is shared by a batch, for which ggml_compute_backward has one form only");
  ggml.no_gradient({Op::tanh, concat}, "the gradients of tanh and concat, which ggml_compute_backward lacks");
  ggml.only_if(ggml.capabilities().ops() - write_ops - autograd_ops, "!has_gradient(result) || !has(float16) && dtype(result) == float32",
               "gradients in float16, which ggml_build_backward_expand asserts against");
}

void declare_conventions(Ggml& ggml) {
  ggml.convention("broadcast_to.slices", "copies", "ggml.h: ggml_repeat makes a new tensor");
  ggml.convention("matmul.result_dtype", "float16:float32", "ggml.c: ggml_mul_mat always makes GGML_TYPE_F32");
  ggml.convention("overlap", "unspecified", "ggml.h promises nothing of in-place ops that overlap");
  ggml.convention("bad_shape", "aborts", "ggml.h: GGML_ASSERT");
  ggml.convention("bad_index", "unchecked", "ggml has no axes but four, so it cannot tell a bad one");
}
// clang-format on

std::unique_ptr<Adapter> make_adapter(Arena& arena) {
  auto ggml = std::make_unique<Ggml>(
      "ggml", ggml_version(), DTypeSet{DType::float16, DType::float32},
      [&](const Input& input) { return arena.to_tensor(input); }, Arena::to_array);
  ggml->before_each_case([&] { arena.reset(); });
  ggml->capabilities().max_rank = GGML_MAX_DIMS;
  ggml->capabilities().empty_tensors = false;
  add_ops(*ggml, arena);
  declare_domain(*ggml);
  declare_conventions(*ggml);
  ggml->known_faults() = read_known_faults(KNOWN_FAULTS);
  return ggml;
}

}  // namespace

int main(int argc, char** argv) {
  ggml_cpu_init();
  // Without a callback, each failed assertion starts a debugger for its backtrace.
  ggml_set_abort_callback([](const char* message) { std::cerr << message << '\n'; });
  Arena arena;
  return serve([&] { return make_adapter(arena); }, argc, argv);
}
