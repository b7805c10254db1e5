// The mean and the maximum of each window. Rule C1.

#include "reference/ops/windows.hpp"

namespace tensorcheck {
namespace {

using namespace entries;

/// With `ceil_mode` the last window may overhang, if it starts before the padding at the end.
std::vector<Slide> slides_of_pool(S step, const Value& x) {
  std::vector<Slide> slides = slides_of(step, x.shape(), step.list("kernel_size"));
  for (Slide& each : slides) {
    if (2 * each.padding > each.taps) throw Unspecified("a padding is over half of a window");
    const Index room = each.extent + (2 * each.padding) - each.span();
    if (room < 0) throw Unspecified("no window fits");
    each.windows = ((room + (step.flag("ceil_mode") ? each.stride - 1 : 0)) / each.stride) + 1;
    if (each.place(each.windows - 1, 0) >= each.extent && step.flag("ceil_mode")) --each.windows;
  }
  return slides;
}

/// For each window, how many of its taps lie in the operand, or in that and its padding.
Array tap_counts(std::span<const Slide> slides, bool with_padding, DType dtype) {
  std::vector<Real> counts{1};
  for (const Slide& slide : slides) {
    const Index margin = with_padding ? slide.padding : 0;
    std::vector<Real> own(slide.windows), larger;
    for (Index i = 0; i < slide.windows * slide.taps; ++i) {
      const Index place = slide.place(i / slide.taps, i % slide.taps);
      own[i / slide.taps] += place >= -margin && place < slide.extent + margin ? 1 : 0;
    }
    if (std::ranges::count(own, 0) > 0) throw Unspecified("a window holds nothing but padding");
    for (const Real outer : counts) {
      for (const Real inner : own) larger.push_back(outer * inner);
    }
    counts = std::move(larger);
  }
  return {dtype, {std::ssize(counts), 1}, counts};
}

Value pooled(const Value& windows, const Value& x, std::span<const Slide> slides) {
  return reshape(windows, with_windows(x.shape()[0], x.shape()[1], slides));
}

Value average_pool(S step, Args x) {
  const std::vector<Slide> slides = slides_of_pool(step, x[0]);
  const Value taps = in_windows(x[0], places_in_windows(slides, false), 0);
  const Array whole = tap_counts(slides, step.flag("count_include_pad"), DType::int64);
  const Value counts = astype(x[0].engine->input(whole), x[0].dtype());
  return pooled(any_of({[&] { return sum(taps, Axes{3}, true) / counts; },
                        [&] { return sum(taps / counts, Axes{3}, true); }}),
                x[0], slides);
}

Value max_pool(S step, Args x) {
  const std::vector<Slide> slides = slides_of_pool(step, x[0]);
  const Array places = places_in_windows(slides, false);
  tap_counts(slides, false, DType::int64);
  return pooled(max(in_windows(x[0], places, -infinity), Axes{3}), x[0], slides);
}

/// Libraries give the gradient at a tie to one element, whatever their `max` does.
Value max_pool_vjp(D d) {
  const Array places = places_in_windows(slides_of_pool(*d.step, d.x[0]), false);
  const Shape& shape = d.x[0].shape();
  const Shape lanes{shape[0], shape[1], places.shape[0], 1};
  const Value attains = equal(in_windows(d.x[0], places, -infinity), reshape(d.y, lanes));
  const Index size = element_count({shape.begin() + 2, shape.end()});
  const Value sums =
      call({.op = Op::index_add, .axis = 2},
           {d.g.engine->filled(d.g.dtype(), {shape[0], shape[1], size + 1}, 0),
            d.g.engine->input(places), shared_among(attains, reshape(d.g, lanes), {3})});
  return reshape(subscript(sums, {Subscript::ellipsis(), Subscript::slice(0, size)}), shape);
}

Schema pooling(Index axes, Attribute own) {
  return over_windows(
      axes, {tensor("x")},
      {attribute::list("kernel_size",
                       {.length = axes, .least = 1, .most = 4, .is_mostly_raised = true}),
       attribute::list("stride", {.length = axes, .least = 1}),
       attribute::for_each_of(axes, "padding", 0, 2), attribute::flag("ceil_mode", 0.3),
       std::move(own)});
}

}  // namespace

// clang-format off
void define_pooling(OpTable& ops) {
  const auto averaging = [](Index axes) { return pooling(axes, attribute::flag("count_include_pad", 0.6, true)); };
  const auto maximising = [](Index axes) { return pooling(axes, attribute::for_each_of(axes, "dilation", 1, 2)); };
  const Defined average{.family = Family::pooling, .body = average_pool, .is_open = true};
  const Defined largest{.family = Family::pooling, .body = max_pool, .usual_vjp = max_pool_vjp, .body_has_vjp = false};
  const Traits traits{.labels = labels_of_windows};

  ops.define(Op::avg_pool1d, averaging(1), average, traits);
  ops.define(Op::avg_pool2d, averaging(2), average, traits);
  ops.define(Op::avg_pool3d, averaging(3), average, traits);
  ops.define(Op::max_pool1d, maximising(1), largest, traits);
  ops.define(Op::max_pool2d, maximising(2), largest, traits);
  ops.define(Op::max_pool3d, maximising(3), largest, traits);
}
// clang-format on

}  // namespace tensorcheck
