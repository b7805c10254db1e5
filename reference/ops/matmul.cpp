// The batched matrix product, and its derivative. Rule M1.

#include <numeric>

#include "reference/ops/inner_products.hpp"
#include "reference/ops/notation.hpp"

namespace tensorcheck {
namespace {

using namespace entries;

Shape batch_of(const Shape& shape) { return {shape.begin(), shape.end() - 2}; }

/// Inserts an axis of extent 1 with this many axes after it.
Tensor with_axis(Tensor x, Index after) {
  x.shape.insert(x.shape.end() - after, 1);
  x.strides.insert(x.strides.end() - after, 0);
  return x;
}

Tensor with_last_axes_swapped(Tensor x) {
  std::swap(x.shape[x.rank() - 1], x.shape[x.rank() - 2]);
  std::swap(x.strides[x.rank() - 1], x.strides[x.rank() - 2]);
  return x;
}

/// The first matrix of a batch.
Tensor first_matrix(Tensor x) {
  x.shape.erase(x.shape.begin(), x.shape.end() - 2);
  x.strides.erase(x.strides.begin(), x.strides.end() - 2);
  return x;
}

/// All three have one batch shape, and `a` and `b` have the inner axis last.
void multiply_batches(const Arithmetic& in, const Tensor& out, const Tensor& a, const Tensor& b) {
  // Blocks of elements lie along a row of `out`, so that should be the longer side.
  if (out.shape.end()[-2] > out.shape.back()) {
    multiply_batches(in, with_last_axes_swapped(out), b, a);
    return;
  }
  std::array matrices{first_matrix(out), first_matrix(a), first_matrix(b)};
  const Shape batch = batch_of(out.shape);
  Index terms_left = limits::terms_one_by_one;
  for (Index i = 0; i < element_count(batch); ++i) {
    const std::vector<Index> index = unravel(i, batch);
    for (auto matrix = matrices.begin(); const Tensor* x : {&out, &a, &b})
      matrix++->offset =
          std::inner_product(index.begin(), index.end(), x->strides.begin(), x->offset);
    inner_products(in, matrices[0], matrices[1], matrices[2], terms_left);
  }
}

Tensor with_batch(const Tensor& x, Shape batch) {
  batch.insert(batch.end(), x.shape.end() - 2, x.shape.end());
  return broadcast_view(x, batch);
}

Tensor matrix_product(const Invocation& call) {
  const Tensor &left = call.operand(0), &right = call.operand(1);
  if (left.rank() == 0 || right.rank() == 0) throw Refusal(rule::matmul, "an operand has no axis");
  // A vector is a row on the left and a column on the right; the result drops that axis.
  const Tensor rows = left.rank() == 1 ? with_axis(left, 1) : left;
  const Tensor columns = right.rank() == 1 ? with_axis(right, 1) : with_last_axes_swapped(right);
  if (rows.shape.back() != columns.shape.back()) {
    throw Refusal(rule::matmul, "the inner extents of " + format_list(left.shape) + " and " +
                                    format_list(right.shape) + " differ");
  }
  const Shape batch = broadcast_shapes(batch_of(rows.shape), batch_of(columns.shape));
  Shape shape = batch;
  if (left.rank() > 1) shape.push_back(rows.shape.end()[-2]);
  if (right.rank() > 1) shape.push_back(columns.shape.end()[-2]);
  check_shape(shape);
  const Arithmetic in = call.promoted(promote::arithmetic);
  limits::check_multiplications(element_count(shape) * rows.shape.back(), is_wide(in.dtype));

  Tensor result = Tensor::empty(in.dtype, shape);
  if (result.size() == 0) return result;
  Tensor out = right.rank() == 1 ? with_axis(result, 0) : result;
  if (left.rank() == 1) out = with_axis(out, 1);
  multiply_batches(in, out, with_batch(as_operand(rows, in), batch),
                   with_batch(as_operand(columns, in), batch));
  return result;
}

/// `x`, broadcast to the batch, with the `summed` axes of that moved into its last axis.
Value folded_into_last(const Value& x, Shape batch, const Axes& summed) {
  const Index rank = std::ssize(batch), inner = lane_length(batch, summed) * x.shape().back();
  Shape folded = reduced_shape(batch, summed, false);
  folded.insert(folded.end(), {x.shape().end()[-2], inner});
  Axes order(rank + 2);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_partition(
      order, [&](Index axis) { return axis <= rank && std::ranges::count(summed, axis) == 0; });
  batch.insert(batch.end(), x.shape().end() - 2, x.shape().end());
  return reshape(of(Op::copy, permute_dims(broadcast_to(x, batch), order)), folded);
}

/// The product of `p` and `q`, for a gradient. A kernel may get it in another way for each of its
/// uses, as flash attention takes a softmax's mean gradient from the result. So in a sample it
/// keeps the error of rounded terms as a radius, of which each use takes a point of its own.
Value product_for_gradient(const Value& p, const Value& q) {
  const Value product = matmul(p, q);
  const std::optional<RandomRounding> sample = p.engine->arithmetic(p.dtype()).sample;
  if (!sample || sample->amount == 0 || keeps_its_steps(p) || p.shape().back() == 0) return product;
  const double error = limits_of(p.dtype()).unit_roundoff * std::sqrt(p.shape().back());
  const auto widened = [&]<class B>(const B& each, const B& left, const B& right) {
    return B{each.mid, each.radius + (error * left.magnitude() * right.magnitude())};
  };
  const Value of_rows = mean(abs(p), Axes{-1}, true), of_columns = mean(abs(q), Axes{-2}, true);
  return p.engine->hold(
      mapped(p.dtype(), widened, product.tensor(), of_rows.tensor(), of_columns.tensor()));
}

Value matrix_product_vjp(const Vjp& d) {
  const bool row_vector = d.x[0].rank() == 1;
  const bool column_vector = d.x[1].rank() == 1;
  const Value a = row_vector ? expand_dims(d.x[0], 0) : d.x[0];
  const Value b = column_vector ? expand_dims(d.x[1], 1) : d.x[1];
  Value g = column_vector ? expand_dims(d.g, -1) : d.g;
  if (row_vector) g = expand_dims(g, -2);

  const Value p = d.wrt == 0 ? g : transposed(a);
  const Value q = d.wrt == 0 ? transposed(b) : g;
  const Shape& shape = (d.wrt == 0 ? a : b).shape();
  const auto batch_by_batch = [&] { return sum_to_shape(product_for_gradient(p, q), shape); };
  // A library may fold a broadcast batch axis into the product, and so take one longer sum.
  const auto folded = [&] {
    const Shape batch = batch_of(g.shape());
    const Axes summed = broadcast_axes(batch_of(shape), batch);
    const Value left = folded_into_last(p, batch, summed);
    const Value right = transposed(folded_into_last(transposed(q), batch, summed));
    // A small one may be a multiply and a sum, which in a half type rounds each term too.
    constexpr Index few_terms = 1 << 18;
    if (is_half(g.dtype()) && left.tensor().size() * right.shape().back() <= few_terms)
      return reshape(sum(expand_dims(left, -1) * expand_dims(right, -3), Axes{-2}), shape);
    return reshape(matmul(left, right), shape);
  };
  const bool expanded = batch_of(shape) != batch_of(g.shape());
  return reshape(expanded ? any_of({batch_by_batch, folded}) : batch_by_batch(),
                 d.x[d.wrt].shape());
}

}  // namespace

Value entries::transposed(const Value& x) {
  Axes axes(x.rank());
  std::iota(axes.begin(), axes.end(), 0);
  std::swap(axes[x.rank() - 1], axes[x.rank() - 2]);
  return permute_dims(x, axes);
}

void define_matmul(OpTable& ops) {
  ops.define(Op::matmul, {.operands = {tensor("a"), tensor("b")}, .dtypes = numeric_dtypes},
             Primitive{.family = Family::matmul,
                       .kernel = matrix_product,
                       .vjp = matrix_product_vjp,
                       .linear = true},
             {.algebra = Algebra::product, .is_common = true});
}

}  // namespace tensorcheck
