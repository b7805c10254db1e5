#include "properties/generate/write_orders.hpp"

#include "properties/generate/steps.hpp"

namespace tensorcheck {
namespace {

class WriteOrder {
 public:
  explicit WriteOrder(Draft& draft) : draft_(&draft), dice_(&draft.dice()) {
    // A write that fits into one SIMD register reads all its source first.
    const auto side = dice_->pick<Index>({2, 3, 4, 4, 6});
    const Shape shape = dice_->chance(0.5) ? Shape{side, side} : Shape{side * dice_->between(1, 4)};
    const DType dtype = draft.pick_dtype(Op::multiply, numeric_dtypes);
    draft.odds = {.view = 0, .scalar = 0.5, .reuse = 0.7, .alike = 0.7};
    aliases_.push_back(draft.input(dtype, shape, Domain::moderate));
  }

  /// They may become arguments of their own.
  void take_overlapping_views() {
    const Value base = aliases_[0];
    const Index extent = base.shape()[0], kept = dice_->between((extent + 1) / 2, extent);
    if (dice_->chance(0.6)) aliases_.clear();
    for (const Subscript& part : {Subscript::slice({}, kept), Subscript::slice(extent - kept)})
      aliases_.push_back(draft_->take({.op = Op::index, .at = {part}}, {base}));
  }

  void take_view() {
    const Value view =
        grow(*draft_, every::selection - OpSet{Op::broadcast_to, Op::flip}, some_alias());
    if (view.tensor().size() > 0) aliases_.push_back(view);
  }

  /// Its result must keep its values, whatever is written later. It may be written to itself.
  Value read() {
    const OpSet others = every::reduction | every::lanewise | every::rearrangement | every::join;
    const OpSet plain{Op::copy, Op::add, Op::multiply, Op::negative};
    const Value result = grow(*draft_, dice_->chance(0.8) ? plain : others, some_alias());
    if (dice_->chance(0.3) && result.dtype() == aliases_[0].dtype()) aliases_.push_back(result);
    return result;
  }

  void write() { write_into(*draft_, some_alias()); }

  /// The destination must keep what the source held before.
  void write_and_then_to_the_source() {
    const Value destination = some_alias();
    Value source = dice_->chance(0.5) ? read() : destination;
    if (source.shape() != destination.shape() || source.dtype() != destination.dtype() ||
        source.tensor().storage == destination.tensor().storage)
      source = draft_->input(destination.dtype(), destination.shape(), Domain::moderate);
    draft_->take({.op = dice_->chance(0.6) ? Op::assign : Op::add_assign}, {destination, source});
    write_into(*draft_, source);
    aliases_.push_back(source);
  }

 private:
  Value some_alias() { return dice_->chance(0.4) ? aliases_.back() : dice_->pick(aliases_); }

  Draft* draft_;
  Dice* dice_;
  std::vector<Value> aliases_;
};

}  // namespace

void uses_around_writes(Draft& draft) {
  Dice& dice = draft.dice();
  WriteOrder order(draft);
  if (dice.chance(0.4)) order.take_overlapping_views();
  for (Index left = dice.between(2, 5); left > 0; --left) {
    if_specified([&] {
      switch (dice.weighted({2, 2, 4, 1})) {
        case 0: order.take_view(); break;
        case 1: order.read(); break;
        case 2: order.write(); break;
        default: order.write_and_then_to_the_source();
      }
    });
  }
  if (std::ranges::none_of(draft.program().steps, is_write)) order.write();
  if (dice.chance(0.4)) order.take_view();
  if (dice.chance(0.4)) order.read();
}

}  // namespace tensorcheck
