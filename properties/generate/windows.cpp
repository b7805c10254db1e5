#include "properties/generate/windows.hpp"

#include "reference/ops/windows.hpp"

namespace tensorcheck {
namespace {

/// Past this many elements, a weight has few taps and the result few channels.
constexpr Index large_image = 5000;

/// Often those for which libraries have an algorithm of their own.
Shape draw_kernel(Draft& draft, const Value& x) {
  Dice& dice = draft.dice();
  const bool is_large = x.tensor().size() > large_image;
  Shape kernel(x.rank() - 2, dice.pick<Index>({3, 3, 3, 1}));
  if (dice.chance(0.45) && (!is_large || x.rank() <= 4)) return kernel;
  for (Index& taps : kernel) taps = dice.between(1, is_large ? 2 : 6 - std::ssize(kernel));
  return kernel;
}

/// Makes the windows narrower, until one fits into the padded operand.
void narrow_to_fit(Slide& slide) {
  while (slide.span() > slide.extent + (2 * slide.padding))
    slide.dilation > 1 ? --slide.dilation : --slide.taps;
}

void store_slides(const std::vector<Slide>& slides, Step& step) {
  for (const auto& [key, member] : {std::pair{"padding", &Slide::padding},
                                    {"dilation", &Slide::dilation},
                                    {"kernel_size", &Slide::taps}}) {
    const auto found = step.attributes.find(key);
    if (found != step.attributes.end())
      std::ranges::transform(slides, std::get<List>(found->second).begin(), member);
  }
}

}  // namespace

std::vector<Value> convolution_operands(Draft& draft, const Value& x, Step& step) {
  Dice& dice = draft.dice();
  for (const Attribute& each : schema_of(step.op).attributes) {
    if (each.type == Attribute::Type::list && dice.chance(0.4)) each.set(step, each.plainest(0));
  }
  std::vector<Slide> slides = slides_of(step, x.shape(), draw_kernel(draft, x));
  const Index groups = step.integer("groups"), channels = x.shape()[1];
  const bool is_wide = x.tensor().size() < large_image && groups < 4 && dice.chance(0.12);
  const Index each = is_wide ? dice.pick<Index>({8, 16, 17}) : dice.between(1, groups > 8 ? 2 : 3);
  Shape weight{groups * each, channels / groups};
  if (is_transposed(step.op)) {
    weight = {channels, each};
    auto extra = std::get<List>(step.attributes["output_padding"]).begin();
    for (Slide& slide : slides) {
      *extra++ %= std::max(slide.stride, slide.dilation);
      const Index reach = ((slide.extent - 1) * slide.stride) + slide.span();
      slide.padding = std::min(slide.padding, (reach - 1) / 2);
    }
  } else {
    std::ranges::for_each(slides, narrow_to_fit);
  }
  store_slides(slides, step);
  std::ranges::transform(slides, std::back_inserter(weight), &Slide::taps);
  std::vector args{x, draft.operand(x.dtype(), weight, domain_of(step.op, 1))};
  if (dice.chance(0.5))
    args.push_back(draft.operand(x.dtype(), {groups * each}, domain_of(step.op, 2)));
  return args;
}

void fit_pooling(const Value& x, Step& step) {
  std::vector<Slide> slides = slides_of(step, x.shape(), step.list("kernel_size"));
  for (Slide& slide : slides) {
    for (Index taps = 0; std::exchange(taps, slide.taps) != slide.taps;) {
      slide.padding = std::min(slide.padding, slide.taps / 2);
      narrow_to_fit(slide);
    }
  }
  store_slides(slides, step);
}

}  // namespace tensorcheck
