#include "properties/shrink/attributes.hpp"

namespace tensorcheck {
namespace {

std::vector<std::optional<Index>> simpler_numbers(std::optional<Index> number) {
  if (!number) return {};
  return {std::nullopt, 0, 1, -1, 2, -2, *number / 2, *number > 0 ? *number - 1 : *number + 1,
          -*number};
}

/// By a whole axis, or by its first position.
void replace_index_tensor(Proposals& p, std::size_t i, Index entry) {
  for (const Subscript& plain : {Subscript::slice(), Subscript::at(0)}) {
    p.vary_step(i, [&](Step& own) {
      const auto from_the_end = std::ranges::count(std::span(own.at).subspan(entry),
                                                   Subscript::Type::tensor, &Subscript::type);
      own.args.erase(own.args.end() - from_the_end);
      own.at[entry] = plain;
    });
  }
}

void simplify_number(Proposals& p, std::size_t i, Index Step::* member) {
  if (p.program.steps[i].*member == 0) return;
  for (const auto number : simpler_numbers(p.program.steps[i].*member))
    p.vary_step(i, [&](Step& own) { own.*member = number.value_or(0); });
}

void simplify_counts(Proposals& p, std::size_t i, std::vector<Index> Step::* member) {
  const std::vector<Index>& counts = p.program.steps[i].*member;
  if (counts.size() > 1)
    p.vary_step(i, [&](Step& own) { (own.*member).erase((own.*member).begin()); });
  for (std::size_t k = 0; k < counts.size(); ++k) {
    for (const Index count : {Index{0}, Index{1}, counts[k] - 1})
      p.vary_step(i, [&](Step& own) { (own.*member)[k] = count; });
  }
}

template <class T>
void propose_usual(Proposals& p, std::size_t i, T Step::* member) {
  p.vary_step(i, [&](Step& own) { own.*member = Step().*member; });
}

void simplify_subscripts(Proposals& p, std::size_t i) {
  const std::vector<Subscript>& at = p.program.steps[i].at;
  for (Index k = 0; k < std::ssize(at); ++k) {
    const auto vary = [&](auto change) { p.vary([&](Program& v) { change(v.steps[i].at); }); };
    if (at[k].type == Subscript::Type::tensor) {
      replace_index_tensor(p, i, k);
      continue;
    }
    vary([&](auto& own) { own.erase(own.begin() + k); });
    vary([&](auto& own) { own[k] = Subscript::slice(); });
    if (at[k].type == Subscript::Type::integer) {
      for (const auto position : simpler_numbers(at[k].position))
        vary([&](auto& own) { own[k].position = position.value_or(0); });
    }
    for (const auto part : {&Subscript::start, &Subscript::stop, &Subscript::step}) {
      for (const auto number : simpler_numbers(at[k].*part))
        vary([&](auto& own) { own[k].*part = number; });
    }
    if (at[k].step) vary([&](auto& own) { own[k].start = own[k].stop = std::nullopt; });
  }
}

void simplify_shape(Proposals& p, std::size_t i) {
  const Shape& shape = p.program.steps[i].shape;
  for (Index k = 0; k < std::ssize(shape); ++k) {
    p.vary_step(i, [&](Step& own) { own.shape.erase(own.shape.begin() + k); });
    for (const auto extent : simpler_numbers(shape[k]))
      p.vary_step(i, [&](Step& own) { own.shape[k] = extent.value_or(1); });
  }
}

void simplify_axes(Proposals& p, std::size_t i) {
  const Step& step = p.program.steps[i];
  if (!step.axes) return;
  p.vary_step(i, [](Step& own) { own.axes.reset(); });
  p.vary_step(i, [](Step& own) { std::ranges::sort(*own.axes); });
  for (Index k = 0; k < std::ssize(*step.axes); ++k) {
    p.vary_step(i, [&](Step& own) { own.axes->erase(own.axes->begin() + k); });
    p.vary_step(i, [&](Step& own) {
      (*own.axes)[k] += p.expected.tensors[step.args.back().tensor].rank();
    });
    for (const auto axis : simpler_numbers((*step.axes)[k]))
      p.vary_step(i, [&](Step& own) { (*own.axes)[k] = axis.value_or(0); });
  }
}

}  // namespace

void propose_simpler_attributes(Proposals& p, std::size_t position) {
  const Step& step = p.program.steps[position];
  for (const Attribute attribute : schema_of(is_into(step) ? step.inner : step.op).attributes) {
    switch (attribute) {
      case Attribute::reduced_axes:
      case Attribute::reduced_axis:
      case Attribute::flipped_axes:
      case Attribute::permutation: simplify_axes(p, position); break;
      case Attribute::keepdims: propose_usual(p, position, &Step::keepdims); break;
      case Attribute::lane_axis:
      case Attribute::joined_axis:
      case Attribute::taken_axis:
      case Attribute::paired_axis:
      case Attribute::new_axis:
      case Attribute::unit_axis: simplify_number(p, position, &Step::axis); break;
      case Attribute::broadcast_shape:
      case Attribute::regrouped_shape: simplify_shape(p, position); break;
      case Attribute::key:
      case Attribute::subscripts: simplify_subscripts(p, position); break;
      case Attribute::dtype: break;  // It goes with those of the inputs.
      case Attribute::shift: simplify_number(p, position, &Step::shift); break;
      case Attribute::diagonal: simplify_number(p, position, &Step::k); break;
      case Attribute::repetitions: simplify_counts(p, position, &Step::repetitions); break;
      case Attribute::widths: simplify_counts(p, position, &Step::widths); break;
      case Attribute::correction: propose_usual(p, position, &Step::correction); break;
      case Attribute::epsilon: propose_usual(p, position, &Step::epsilon); break;
      case Attribute::reduction: propose_usual(p, position, &Step::reduction); break;
      case Attribute::ignore_index: propose_usual(p, position, &Step::ignore_index); break;
      case Attribute::causal: propose_usual(p, position, &Step::causal); break;
      case Attribute::wrt:
      case Attribute::in_axes:
      case Attribute::out_axis: break;  // They go with the shapes: see transforms.cpp.
    }
  }
}

}  // namespace tensorcheck
