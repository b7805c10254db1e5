// How an op that gathers elements is taken. Rule P1.

#include "reference/ops/places.hpp"

namespace tensorcheck {

Primitive as_primitive(const Gather& form, const Schema& /*unused*/) {
  const auto kernel = [form](const Invocation& call) {
    const Arithmetic in = call.promoted(promote::common);
    return as_operand(gathered(call.operand(), form.places(call)), in);
  };
  const auto vjp = [form](const Vjp& d) { return adjoint(d, form.places); };
  return {form.family, kernel, vjp, !form.is_mask};
}

}  // namespace tensorcheck
