// How an elementwise op is taken. Rule B3.

#include "reference/ops/entry.hpp"

namespace tensorcheck {
namespace {

/// Whether some integers are outside the op's domain: a zero divisor, or a negative exponent.
bool is_partial(const Operand& last) {
  return last.domain == Domain::divisor || last.domain == Domain::exponent;
}

/// A library may check a divisor or an exponent even though no element of the result uses it.
void check_unused_integers(const Operand& last, const Tensor& values) {
  if (!is_partial(last)) return;
  for (const Ball& x : values) {
    if (last.domain == Domain::exponent ? x.low() < 0 : x.may_be_zero())
      throw Unspecified("an integer operand of an empty result is out of the op's domain");
  }
}

Ball load(const Operand& operand, const Arithmetic& in, const Ball& x, DType from) {
  if (operand.use == Operand::Use::value) return in.operand(x, from);
  if (operand.use == Operand::Use::cast) return in.convert(x, from);
  return in.in(DType::boolean).convert(x, from);
}

/// Whether `load` gives back each element that is not `or_nan`.
bool is_taken_as_it_is(const Operand& operand, const Arithmetic& in, DType from) {
  const bool is_value = operand.use == Operand::Use::value || operand.use == Operand::Use::cast;
  return from == (is_value ? in.dtype : DType::boolean) &&
         in.conventions->subnormals != Subnormals::flushed;
}

Shape common_shape(const Invocation& call) {
  Shape shape = call.operand().shape;
  for (const Tensor* operand : call.operands.subspan(1)) {
    if (operand->shape != shape) shape = broadcast_shapes(shape, operand->shape);
  }
  return shape;
}

Ball element_of(const Elementwise& op, const Operand& last, const Arithmetic& in,
                Elementwise::Elements x) {
  if (is_float(in.dtype) || op.integers == nullptr) return op.value(in, x);
  if (x[0].is_exact() && x[1].is_exact()) return op.integers(in, wide(x[0]), wide(x[1]));
  if (is_partial(last))
    throw Unspecified("an integer operand that is undecided may be out of the op's domain");
  return Ball::undecided();
}

Tensor map_elements(const Elementwise& op, const std::vector<Operand>& operands,
                    const Invocation& call) {
  const Arithmetic in = call.promoted(op.dtype);
  if (op.may_return_integers && !is_float(in.dtype) && in.dtype == call.operand().dtype)
    return view_or_copy(call.operand());
  Shape shape = common_shape(call);
  if (op.check != nullptr) op.check(call);
  Tensor result = Tensor::zeros(op.gives.value_or(in.dtype), std::move(shape));
  if (result.size() == 0 && !is_float(in.dtype))
    check_unused_integers(operands.back(), *call.operands.back());

  const std::size_t count = call.operands.size();
  std::array<Tensor, 3> expanded;
  std::array cursors{expanded[0].begin(), expanded[1].begin(), expanded[2].begin()};
  std::array<bool, 3> as_it_is{};
  for (std::size_t i = 0; i < count; ++i) {
    const Tensor& x = call.operand(i);
    if (x.shape != result.shape) expanded[i] = broadcast_view(x, result.shape);
    cursors[i] = (x.shape == result.shape ? x : expanded[i]).begin();
    as_it_is[i] = is_taken_as_it_is(operands[i], in, x.dtype);
  }
  std::array<Ball, 3> x;
  for (Ball& out : result.storage->elements) {
    for (std::size_t i = 0; i < count; ++cursors[i++]) {
      x[i] = *cursors[i];
      if (!as_it_is[i] || x[i].or_nan) x[i] = load(operands[i], in, x[i], call.operand(i).dtype);
    }
    new (&out) Ball(element_of(op, operands.back(), in, x));  // In place: long doubles copy slowly.
  }
  return result;
}

}  // namespace

Primitive as_primitive(const Elementwise& form, const Schema& schema) {
  auto kernel = [form, operands = schema.operands](const Invocation& call) {
    return map_elements(form, operands, call);
  };
  return {Family::elementwise, std::move(kernel), form.vjp, form.linear};
}

}  // namespace tensorcheck
