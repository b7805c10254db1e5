// The pairs of steps in which the first reaches the second as an unevaluated expression.

#include "adapters/xtensor/forms.hpp"

namespace tensorcheck::xtensor {
namespace {

constexpr OpSet reducers{Op::sum, Op::mean};
constexpr OpSet expressions{Op::add, Op::multiply};

bool is_ready(X x, std::size_t i) {
  return !x.is_scalar(i) && !x[i].pending && x[i].dtype == DType::float64;
}

const Operands<Tensor>* waiting(X x, std::size_t i, OpSet ops) {
  if (x.is_scalar(i)) return nullptr;
  const auto& pending = x[i].pending;
  return pending && ops.contains(pending->step().op) ? &*pending : nullptr;
}

template <class Work>
Tensor with_reducer(X x, Work work) {
  return with_tensor<double>(x[0], [&](const auto& a) {
    return with_lazy_options(x, a.dimension(), [&](Axes axes, auto options) {
      if (x.step().op == Op::sum) return work(xt::sum(a, std::move(axes), options));
      return work(xt::mean(a, std::move(axes), options));
    });
  });
}

template <class Work>
void with_expression(X x, Work work) {
  with_tensor<double>(x[0], [&](const auto& a) {
    with_tensor<double>(x[1], [&](const auto& b) {
      if (x.step().op == Op::add) {
        work(a + b);
      } else {
        work(a * b);
      }
    });
  });
}

Tensor reducer_into_binary(X x, X reducer, std::size_t side) {
  const bool adds = x.step().op == Op::add;
  return with_reducer(reducer, [&](const auto& lazy) {
    return with_tensor<double>(x[1 - side], [&](const auto& other) {
      if (side == 0) return adds ? evaluated(lazy + other) : evaluated(lazy - other);
      return adds ? evaluated(other + lazy) : evaluated(other - lazy);
    });
  });
}

void expression_into_write(X x, X expression) {
  with_expression(expression, [&](const auto& lazy) {
    with_tensor<double>(x[0], [&](auto& to) {
      if (x.step().op == Op::assign) {
        assign_elements(to, lazy);
      } else {
        to += lazy;
      }
    });
  });
}

Tensor expression_into_sum(X x, X expression) {
  Tensor result;
  with_expression(expression, [&](const auto& lazy) {
    result = with_lazy_options(x, lazy.dimension(), [&](Axes axes, auto options) {
      return evaluated(xt::sum(lazy, std::move(axes), options));
    });
  });
  return result;
}

}  // namespace

bool can_wait(X x) {
  const Step& step = x.step();
  if (reducers.contains(step.op))
    return is_ready(x, 0) && !has_hint(step.hints, "evaluation", "immediate");
  return expressions.contains(step.op) && is_ready(x, 0) && is_ready(x, 1);
}

bool take_fused(X x, std::optional<Tensor>& result) {
  const Op op = x.step().op;
  if (op == Op::add || op == Op::subtract) {
    for (const std::size_t side : {0, 1}) {
      const auto* reducer = waiting(x, side, reducers);
      if (reducer != nullptr && is_ready(x, 1 - side))
        result = reducer_into_binary(x, *reducer, side);
    }
  } else if (op == Op::sum) {
    if (const auto* expression = waiting(x, 0, expressions))
      result = expression_into_sum(x, *expression);
  } else if ((op == Op::assign || op == Op::add_assign) && is_ready(x, 0)) {
    if (const auto* expression = waiting(x, 1, expressions)) {
      expression_into_write(x, *expression);
      return true;
    }
  }
  return result.has_value();
}

}  // namespace tensorcheck::xtensor
