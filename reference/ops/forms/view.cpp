// How a view is taken.

#include "reference/ops/entry.hpp"

namespace tensorcheck {

void OpTable::define(Schema schema, const View& form) {
  const auto kernel = [form](const Call& call) {
    Tensor result = form.select(call);
    check_shape(result.shape);
    result.is_view = true;
    return result;
  };
  define(std::move(schema), Primitive{Family::view, kernel, form.vjp, true});
}

}  // namespace tensorcheck
