#include "properties/sweep/operands.hpp"

#include "program/steps.hpp"

namespace tensorcheck::sweep {
namespace {

/// An input's shape, and the view of it that has the layout. Its slices have no end, so that they
/// still fit when the input is shrunk.
std::pair<Shape, std::optional<Step>> base_for(Op op, Shape shape, Index axis, Layout layout) {
  std::vector<Subscript> at(shape.size());
  switch (layout) {
    case Layout::dense: return {shape, std::nullopt};
    case Layout::transposed: {
      Axes axes(shape.size());
      std::iota(axes.rbegin(), axes.rend(), 0);
      if (every::on_channels.contains(op) && axis > 0) axes = from_channels_last(std::ssize(shape));
      Shape base(shape.size());
      for (std::size_t i = 0; i < axes.size(); ++i) base[axes[i]] = shape[i];
      return {base, steps::permute(axes)};
    }
    case Layout::broadcast: {
      const Step expand = steps::broadcast(shape);
      shape[axis == 0 ? shape.size() - 1 : 0] = 1;
      return {shape, expand};
    }
    case Layout::stepped: shape[axis] *= *(at[axis].step = 2); break;
    case Layout::padded: shape.back() += *(at.back().start = 1); break;
    case Layout::reversed: at[axis].step = -1; break;
  }
  return {shape, steps::index(at)};
}

/// Where one element settles the result of a lane: what the others are, and that element.
struct Haystack {
  std::function<Real(Dice&)> hay;
  Real needle;
};

std::optional<Haystack> haystack_for(Op op, DType dtype) {
  const auto always = [](Real value) { return [=](Dice&) { return value; }; };
  const auto small = [](Dice& dice) { return static_cast<Real>(dice.between(2, 9)); };
  const bool is_bool = dtype == DType::boolean;
  const Real other = info(dtype).lowest < 0 ? -1 : 1;
  switch (traits_of(op).needle) {
    case Needle::none: break;
    case Needle::nonzero: return Haystack{always(0), 1};
    case Needle::zero: return Haystack{always(1), 0};
    case Needle::largest: return is_bool ? Haystack{always(0), 1} : Haystack{small, 20};
    case Needle::smallest: return is_bool ? Haystack{always(1), 0} : Haystack{small, 1};
    case Needle::factor:
      if (is_bool) return Haystack{always(1), 0};
      return Haystack{[=](Dice& dice) { return dice.chance(0.3) ? other : 1; }, 3};
  }
  return std::nullopt;
}

/// One in each lane: at the end of every other lane, where a loop's tail is, and else anywhere.
void hide_needles(Dice& dice, Real needle, const Tensor& view, Index axis, Array& base) {
  Tensor starts = view;
  starts.shape[axis] = 1;
  const Index length = view.shape[axis];
  bool at_the_end = true;
  for (auto start = starts.begin(); start != Tensor::end(); ++start, at_the_end = !at_the_end) {
    const Index place = at_the_end ? length - 1 : dice.below(length);
    base.values[start.position() + (place * view.strides[axis])] = needle;
  }
}

/// Where the view's elements lie in its base.
Tensor geometry_of(const Shape& base, const std::optional<Step>& view) {
  Engine engine;
  const Value whole = engine.hold(Tensor::zeros(DType::boolean, base));
  return (view ? call(*view, {whole}) : whole).tensor();
}

/// So small that a million of them add up exactly, and none is 0.
Real small_term(Dice& dice, DType dtype) {
  const auto size = static_cast<Real>(dice.between(1, dtype == DType::boolean ? 1 : 3));
  return info(dtype).lowest < 0 && dice.chance(0.4) ? -size : size;
}

Array values_for(Draft& draft, Op op, DType dtype, const Shape& shape) {
  Dice& dice = draft.value_dice();
  const Domain domain = domain_of(op, 0);
  const auto haystack = haystack_for(op, dtype);
  const bool adds_up =
      draft.regime == Regime::exact && domain == Domain::any &&
      (every::reduction | every::lanewise | every::contraction | every::tensor_product)
          .contains(op);
  const auto draw = [&](Index count) {
    if (!haystack && !adds_up) return draw_values(dice, draft.regime, domain, dtype, count);
    std::vector<Real> values(count);
    for (Real& each : values) each = haystack ? haystack->hay(dice) : small_term(dice, dtype);
    return values;
  };
  return {dtype, shape, in_cycles(dice, element_count(shape), draw)};
}

}  // namespace

Value laid_out(Draft& draft, Op op, DType dtype, const Shape& shape, Index axis, Layout layout) {
  const auto [base_shape, view] = base_for(op, shape, axis, layout);
  const bool refuses_it =
      layout == Layout::reversed && draft.conventions().negative_step == Acceptance::refused;
  if (refuses_it || (view && !draft.can().dtypes(view->op).contains(dtype)))
    throw Unsupported("it cannot make an operand of this layout");
  Array base = values_for(draft, op, dtype, base_shape);
  if (const auto haystack = haystack_for(op, dtype))
    hide_needles(draft.value_dice(), haystack->needle, geometry_of(base_shape, view), axis, base);
  const Value input = draft.input(std::move(base));
  return view ? draft.take(*view, {input}) : input;
}

EnumSet<Layout> layouts_of(const Declaration& backend) {
  EnumSet<Layout> layouts;
  Dice dice{rc::Random()};
  const Op some_op{};
  for (const Layout layout : EnumSet<Layout>::all().members()) {
    for (const DType dtype : backend.capabilities.dtypes().members()) {
      Draft draft(dice, dice, backend);
      try {
        laid_out(draft, some_op, dtype, {2, 3}, 1, layout);
        layouts.insert(layout);
      } catch (const Unsupported&) {  // NOLINT(bugprone-empty-catch): another dtype may do.
      }
    }
  }
  return layouts;
}

}  // namespace tensorcheck::sweep
