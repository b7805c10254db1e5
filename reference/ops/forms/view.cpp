// How a view is taken.

#include "reference/ops/entry.hpp"

namespace tensorcheck {

Tensor view_or_copy(const Tensor& x) {
  Tensor result = x.copy();
  result.storage->surely_row_major = false;
  result.storage->maybe_shared.assign(result.size(), true);
  x.storage->maybe_shared.resize(x.storage->elements.size());
  for (auto at = x.begin(); at != Tensor::end(); ++at)
    x.storage->maybe_shared[at.position()] = true;
  return result;
}

Primitive as_primitive(const View& form, const Schema& /*unused*/) {
  const auto kernel = [form](const Invocation& call) {
    Tensor result = form.select(call);
    check_shape(result.shape);
    result.is_view = true;
    return result;
  };
  return {Family::view, kernel, form.vjp, true};
}

}  // namespace tensorcheck
