// The batched matrix product, and its derivative. Rule M1.

#include <numeric>

#include <tensorcheck/error.hpp>

#include "reference/ops/notation.hpp"
#include "reference/ops/overflow.hpp"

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

Ball term(const Arithmetic& in, const Ball& a, const Ball& b) {
  if (is_float(in.dtype)) return in.unrounded().multiply(a, b);
  return a.is_exact() && b.is_exact() ? in.integer(wide(a) * wide(b)) : Ball::undecided();
}

/// The same before it is rounded, and so whatever its size.
Ball unrounded_term(const Ball& a, const Ball& b) {
  if (a.is_undecided() || b.is_undecided()) return Ball::undecided();
  if (a.is_exact() && b.is_exact()) return {a.mid * b.mid};
  if (!a.is_finite() || !b.is_finite()) return Ball::undecided();
  return {a.mid * b.mid, (std::abs(a.mid) * b.radius) + (b.magnitude() * a.radius)};
}

Ball inner_product(const Arithmetic& in, std::span<const std::pair<Ball, Ball>> factors,
                   std::vector<Ball>& terms) {
  const Arithmetic accumulator = in.accumulator();
  terms.clear();
  for (const auto& [a, b] : factors) terms.push_back(term(accumulator, a, b));
  const Ball total = in.convert(accumulator.sum(terms), accumulator.dtype);
  if (!total.is_undecided()) return total;
  terms.clear();
  for (const auto& [a, b] : factors) terms.push_back(unrounded_term(a, b));
  return certain_overflow(in, terms);
}

/// The elements in row-major order, if all are multiples of 1/16 that a float holds.
std::optional<std::vector<float>> as_sixteenths(const Tensor& x, Real& largest) {
  std::vector<float> values;
  values.reserve(x.size());
  for (const Ball& each : x) {
    largest = std::max(largest, std::abs(each.mid));
    const bool fits = each.is_exact() && std::abs(each.mid) <= 1024;
    const auto value = static_cast<float>(each.mid);
    if (!fits || static_cast<Real>(static_cast<int>(16 * value)) != 16 * each.mid)
      return std::nullopt;
    values.push_back(value);
  }
  return values;
}

/// Where no partial sum is rounded in any order, plain numbers give what balls would, far sooner.
/// `a` and `b` have one batch shape, and the inner axis last.
bool multiply_exactly(const Arithmetic& in, const Tensor& a, const Tensor& b,
                      const Tensor& result) {
  if (in.may(Liberty::own_formula) || a.dtype != in.dtype || b.dtype != in.dtype) return false;
  Real largest_a = 0, largest_b = 0;
  const auto rows = as_sixteenths(a, largest_a), columns = as_sixteenths(b, largest_b);
  if (!rows || !columns) return false;
  const auto grain = [](const std::vector<float>& values) {
    return std::ranges::all_of(values, [](float x) { return x == std::trunc(x); }) ? 1 : 1 / 16.0L;
  };
  const Index inner = a.shape.back(), m = a.shape.end()[-2], n = b.shape.end()[-2];
  const Arithmetic accumulator = in.accumulator();
  const DTypeInfo& format = info(accumulator.dtype);
  const bool wraps = in.conventions->integer_overflow == IntegerOverflow::wraps;
  Real exact_up_to = wraps ? infinity : format.highest;
  if (is_float(in.dtype)) exact_up_to = grain(*rows) * grain(*columns) / format.unit_roundoff;
  if (largest_a * largest_b * static_cast<Real>(inner) > std::min(exact_up_to, 0x1p44L))
    return false;
  for (Index i = 0; Ball& out : result.storage->elements) {
    const float* row = &(*rows)[i / n * inner];
    const float* column = &(*columns)[((i / (m * n) * n) + (i % n)) * inner];
    const double total = std::transform_reduce(row, row + inner, column, 0.0, std::plus(),
                                               [](double x, double y) { return x * y; });
    out = is_float(in.dtype) ? in.convert(unsigned_zero({total}), accumulator.dtype)
                             : in.integer(static_cast<std::int64_t>(total));
    ++i;
  }
  return true;
}

void multiply_balls(const Arithmetic& in, const Tensor& a, const Tensor& b, const Tensor& result) {
  Shape every_term = a.shape;
  every_term.insert(every_term.end() - 1, b.shape.end()[-2]);
  const Tensor rows = broadcast_view(with_axis(a, 1), every_term);
  const Tensor columns = broadcast_view(with_axis(b, 2), every_term);
  auto next_a = rows.begin();
  auto next_b = columns.begin();
  std::vector<std::pair<Ball, Ball>> factors(every_term.back());
  std::vector<Ball> terms;
  for (Ball& out : result.storage->elements) {
    for (auto& each : factors) {
      each = {in.operand(*next_a, a.dtype), in.operand(*next_b, b.dtype)};
      ++next_a;
      ++next_b;
    }
    out = inner_product(in, factors, terms);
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
  const Index multiplications = element_count(shape) * rows.shape.back();
  if (multiplications > limits::multiplications) {
    throw InputError(std::to_string(multiplications) + " multiplications are past the limit of " +
                     std::to_string(limits::multiplications) + " in a matmul");
  }

  const Arithmetic in = call.promoted(promote::arithmetic);
  const Tensor a = with_batch(rows, batch), b = with_batch(columns, batch);
  Tensor result = Tensor::zeros(in.dtype, shape);
  const bool is_long = multiplications > 256;
  if (!is_long || !multiply_exactly(in, a, b, result)) multiply_balls(in, a, b, result);
  return result;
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
  const auto batch_by_batch = [&] { return sum_to_shape(matmul(p, q), shape); };
  // A library may fold a broadcast batch axis into the product, and so take one longer sum.
  const auto folded = [&] {
    const Shape kept = expand_dims(d.wrt == 0 ? a : b, -2).shape();
    return reshape(sum_to_shape(expand_dims(p, -1) * expand_dims(q, -3), kept), shape);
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
