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

/// The operand as the op's formula gets it. Nothing if it is so already.
std::optional<Tensor> loaded(const Operand& operand, const Arithmetic& in, const Tensor& x) {
  if (operand.use == Operand::Use::value) return changed_as_operand(x, in);
  const Arithmetic to = operand.use == Operand::Use::cast ? in : in.in(DType::boolean);
  return x.dtype == to.dtype ? std::nullopt : std::optional(converted(x, to));
}

Shape common_shape(const Invocation& call) {
  Shape shape = call.operand().shape;
  for (const Tensor* operand : call.operands.subspan(1)) {
    if (operand->shape != shape) shape = broadcast_shapes(shape, operand->shape);
  }
  return shape;
}

void map_integers(const Elementwise& op, const Operand& last, const Arithmetic& in,
                  const Tensor& result, std::span<const Tensor* const> x) {
  const auto element_of = [&](const Ball& a, const Ball& b) {
    if (a.is_exact() && b.is_exact()) return op.integers(in, wide(a), wide(b));
    if (is_partial(last))
      throw Unspecified("an integer operand that is undecided may be out of the op's domain");
    return Ball::undecided();
  };
  map_into(result, element_of, *x.front(), *x.back());
}

Tensor map_elements(const Elementwise& op, const std::vector<Operand>& operands,
                    const Invocation& call) {
  const Arithmetic in = call.promoted(op.dtype);
  if (op.leaves_unchanged.contains(in.dtype) && in.dtype == call.operand().dtype)
    return view_or_copy(call.operand());
  Shape shape = common_shape(call);
  if (op.check != nullptr) op.check(call);
  Tensor result = Tensor::empty(op.gives.value_or(in.dtype), std::move(shape));
  if (result.size() == 0 && !is_float(in.dtype))
    check_unused_integers(operands.back(), *call.operands.back());

  const std::size_t count = call.operands.size();
  std::array<std::optional<Tensor>, 3> changed;
  std::array<const Tensor*, 3> x{};
  for (std::size_t i = 0; i < count; ++i) {
    changed[i] = loaded(operands[i], in, call.operand(i));
    x[i] = changed[i] ? &*changed[i] : &call.operand(i);
  }
  if (is_float(in.dtype) || op.integers == nullptr) {
    op.value.map(in, result, std::span(x).first(count));
  } else {
    map_integers(op, operands.back(), in, result, std::span(x).first(count));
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
