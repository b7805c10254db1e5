// Claims every op in each way that release 1 offered, and prints how many it then has.

#include <iostream>

#include "adapters/library.hpp"

using namespace tensorcheck;

namespace {

static_assert(info(Op::add).arity == 2 && name_of(Op::zero_grad) == "zero_grad");
static_assert(family_of(Op::sum) == Family::reduction && !has_output(Op::assign));

template <class Claim>
void show(Claim claim) {
  Library<Array> library(
      "greedy", "1", DTypeSet::all(), [](const Input& input) { return input.data; },
      [](const Array& array) { return array; });
  claim(library);
  std::cout << library.capabilities().ops().size() << ' ';
}

}  // namespace

int main() {
  const auto line = [](const Operands<Array>& x) { return x[0]; };
  show([&](auto& library) { library.on(OpSet::all(), DTypeSet::all(), line); });
  show([](auto& library) { library.capabilities() = Capabilities::everything(); });
  show([](auto& library) { library.capabilities().dtypes_by_op.fill(DTypeSet::all()); });
  show([&](auto& library) {
    for (std::size_t i = 0; i < count_of<Op>; ++i) library.on(static_cast<Op>(i), line);
  });
  show([&](auto& library) {
    for (const OpInfo& op : op_table) library.on(parse_name<Op>("op", op.name), line);
  });
  show([&](auto& library) {
    library.on(binary_ops | unary_ops | reduction_ops | view_ops | write_ops, float_dtypes, line);
  });
}
