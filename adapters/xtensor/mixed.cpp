// Operands of different dtypes: on containers only, since every pair is compiled apart.

#include "adapters/xtensor/spell.hpp"

namespace tensorcheck::xtensor {
namespace {

template <class Work>
Tensor with_container(X x, std::size_t i, Work work) {
  if (const Arg& arg = x.arg(i); arg.is_scalar()) {
    return arg.is_float ? work(static_cast<double>(arg.scalar))
                        : work(static_cast<std::int64_t>(arg.scalar));
  }
  return with_type(x[i].dtype, [&]<class T>(std::type_identity<T>) {
    const auto* rows = container_of<RowMajor<T>>(x[i]);
    if (rows == nullptr || x[i].view)
      throw Unsupported("it mixes dtypes on row-major containers only");
    return work(*rows);
  });
}

}  // namespace

Tensor mixed_binary(X x) {
  return with_container(x, 0, [&]<class A>(const A& a) {
    return with_container(x, 1, [&]<class B>(const B& b) -> Tensor {
      if constexpr (!std::is_same_v<A, B> && !(is_host_scalar<A> && is_host_scalar<B>)) {
        if (x.step().op == Op::add) return evaluated(plus.body(a, b));
        if (x.step().op == Op::divide) return evaluated(over.body(a, b));
        if (x.step().op == Op::less) return evaluated(below.body(a, b));
      }
      throw Unsupported("it does not mix these dtypes");
    });
  });
}

}  // namespace tensorcheck::xtensor
