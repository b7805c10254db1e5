// Faults of aliasing: storage that is shared where it must not be, or the other way round.

#include <tensorcheck/core/broadcast.hpp>

#include "tests/planted/planted.hpp"

namespace tensorcheck::planted {
namespace {

void returns_its_operand(Site& s) {
  Tensor& result = s.take();
  if (result.dtype == s.operand().dtype && result.shape == s.operand().shape &&
      !s.operand().is_broadcast)
    result = s.operand();
}

void copies(Site& s) {
  Tensor& result = s.take();
  result = result.copy();
}

void writes_as_it_reads(Site& s) {
  if (!s.is(Op::assign) ||
      try_broadcast(s.operand(0).shape, s.operand(1).shape) != s.operand(0).shape ||
      !overlaps(s.operand(0), s.operand(1)))
    return;
  const Tensor source = broadcast_view(s.operand(1), s.operand(0).shape);
  auto next = source.begin();
  for (auto to = s.operand(0).begin(); to != Tensor::end(); ++to, ++next) to.set(*next);
  s.take_with(1, s.operand(0));
}

// clang-format off
constexpr auto sharing_plants = std::to_array<Plant>({
    {"times-one-is-x", "", [](Site& s) { if (s.step.op == Op::multiply && s.step.args[1].is_scalar() && s.step.args[1].scalar == 1) returns_its_operand(s); }},
    {"same-dtype-cast-is-x", "", [](Site& s) { if (s.is(Op::astype)) returns_its_operand(s); }},
    {"sum-of-one-is-x", "", [](Site& s) { if (s.is(Op::sum)) returns_its_operand(s); }},
    {"stepped-slice-copies", "", [](Site& s) { if (s.is(Op::index) && std::ranges::any_of(s.step.at, [](const Subscript& each) { return each.step > 1; })) copies(s); }},
    {"broadcast-copies", "", [](Site& s) { if (s.is(Op::broadcast_to)) copies(s); }},
    {"reshape-copies", "", [](Site& s) { if (s.is(Op::reshape)) copies(s); }},
    {"writes-as-it-reads", "assign", writes_as_it_reads},
    {"in-place-rebinds", "add_assign", [](Site& s) {
       if (s.step.op != Op::add_assign || s.engine.requires_grad(s.step.args[0].tensor) || s.operand().is_broadcast) return;
       auto& destination = const_cast<Tensor&>(s.operand());
       destination = destination.copy();
       s.take(); }},
    {"operand-reused-for-result", "exp", [](Site& s) {
       if (!s.is(Op::exp, DType::float32) || s.operand().is_view || s.engine.requires_grad(s.step.args[0].tensor)) return;
       s.operand().storage->elements = s.take().storage->elements; }},
    {"writes-one-past-the-end", "assign", [](Site& s) {
       if (s.step.op != Op::assign) return;
       const Tensor& to = s.take();
       const Index next = to.offset + to.size();
       if (to.is_contiguous() && to.size() > 0 && next < std::ssize(to.storage->elements)) to.storage->elements.set(next, {0}); }},
});
// clang-format on

}  // namespace

std::span<const Plant> sharing_faults() { return sharing_plants; }

}  // namespace tensorcheck::planted
