#include "properties/generate/tensor_products.hpp"

#include "program/equation.hpp"

namespace tensorcheck {
namespace {

/// Past this many elements, the further operands add no axis of their own.
constexpr Index many_to_pair = 500;

Index own_axes(Draft& draft, const Value& x) {
  return x.tensor().size() > many_to_pair ? 0 : draft.dice().weighted({3, 6, 2});
}

/// The other axes broadcast.
std::vector<Value> vectors_along_axis(Draft& draft, const Value& x, Step& step) {
  const Index from_end = resolve_axis(step.axis, x.rank(), rule::bad_axes) - x.rank();
  Shape shape = draft.dice().chance(0.4) ? x.shape() : draft.shapes().partner(x.shape());
  while (std::ssize(shape) < -from_end) shape.insert(shape.begin(), 1);
  shape.end()[from_end] = x.shape().end()[from_end];
  step.axis = from_end;  // The Array API has no other.
  std::vector args{x, draft.operand(x.dtype(), shape)};
  draft.dice().shuffle(args);
  return args;
}

std::vector<Value> with_paired_axes(Draft& draft, const Value& x, Step& step) {
  Dice& dice = draft.dice();
  Axes left = draft.shapes().permutation(x.rank());
  left.resize(std::min(x.rank(), dice.weighted({1, 6, 5, 1})));
  const Index rank = std::ssize(left) + own_axes(draft, x);
  Axes right = draft.shapes().permutation(rank);
  right.resize(left.size());
  Shape shape(rank);
  for (Index& extent : shape) extent = dice.between(1, 4);
  for (std::size_t i = 0; i < left.size(); ++i) {
    shape[right[i]] = x.shape()[left[i]];
    if (dice.chance(0.15)) left[i] -= x.rank();
    if (dice.chance(0.15)) right[i] -= rank;
  }
  step.attributes = {{"left_axes", left}, {"right_axes", right}};
  return {x, draft.operand(x.dtype(), shape)};
}

/// An equation as it is drawn, and the extent of each of its letters.
class EquationDraft {
 public:
  EquationDraft(Draft& draft, const Value& x) : draft_(&draft), x_(x), args_{x} {
    Dice& dice = draft.dice();
    const bool has_ellipsis = dice.chance(0.25);
    batch_.assign(x.shape().begin(),
                  x.shape().begin() + (has_ellipsis ? dice.between(0, x.rank()) : 0));
    List term = has_ellipsis ? List{Labels::ellipsis} : List();
    for (const Index extent : std::span(x.shape()).subspan(batch_.size())) {
      const auto alike = std::ranges::find(extents_, extent, &Letter::second);
      term.push_back(alike != extents_.end() && dice.chance(0.2) ? alike->first
                                                                 : new_letter(extent));
    }
    labels_ = {{term}, has_ellipsis ? List{Labels::ellipsis} : List()};
  }

  void add_operand() {
    Dice& dice = draft_->dice();
    List term;
    for (const auto& [letter, extent] : extents_) {
      if (dice.chance(0.6)) term.push_back(letter);
    }
    for (Index left = own_axes(*draft_, x_); left > 0; --left)
      term.push_back(new_letter(dice.between(1, 4)));
    dice.shuffle(term);
    Shape shape;
    for (const Index letter : term) shape.push_back(extents_[letter - first_letter].second);
    if (!labels_.result.empty() && dice.chance(0.7)) {
      const Shape own = dice.chance(0.5) ? batch_ : draft_->shapes().within(batch_);
      shape.insert(shape.begin(), own.begin(), own.end());
      term.insert(term.begin(), Labels::ellipsis);
    }
    labels_.operands.push_back(term);
    args_.push_back(draft_->operand(x_.dtype(), shape));
  }

  std::vector<Value> finish(Step& step) && {
    Dice& dice = draft_->dice();
    for (const auto& [letter, extent] : extents_) {
      if (dice.chance(0.6)) labels_.result.push_back(letter);
    }
    dice.shuffle(labels_.result);
    std::string equation = equation_text(labels_);
    if (dice.chance(0.12)) equation.resize(equation.find("->"));
    step.attributes["equation"] = equation;
    return std::move(args_);
  }

 private:
  using Letter = std::pair<Index, Index>;
  static constexpr Index first_letter = 'a';

  Index new_letter(Index extent) {
    return extents_.emplace_back(first_letter + std::ssize(extents_), extent).first;
  }

  Draft* draft_;
  Value x_;
  std::vector<Value> args_;
  Shape batch_;  ///< Under the ellipsis.
  std::vector<Letter> extents_;
  Labels labels_;
};

}  // namespace

std::vector<Value> tensor_product_operands(Draft& draft, const Value& x, Step& step) {
  const Schema& op = schema_of(step.op);
  if (op.has(Role::left_axes)) return with_paired_axes(draft, x, step);
  if (!op.has(Role::equation)) return vectors_along_axis(draft, x, step);
  EquationDraft equation(draft, x);
  for (Index more = draft.dice().weighted({3, 8, 2}); more > 0; --more) equation.add_operand();
  return std::move(equation).finish(step);
}

}  // namespace tensorcheck
