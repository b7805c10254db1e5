#include "reference/autograd/gradients.hpp"

#include <numeric>

#include <tensorcheck/core/any_order.hpp>

#include "reference/autograd/tape.hpp"
#include "reference/engine/sampler.hpp"
#include "reference/engine/scope.hpp"

namespace tensorcheck {
namespace {

/// A tensor of the dtype of `x`, whose elements are the formula of its own and of the others'.
Value changed(const auto& formula, const Value& x, const auto&... others) {
  return x.engine->hold(mapped(x.dtype(), formula, x.tensor(), others.tensor()...));
}

Value in_any_order(const std::vector<Value>& terms) {
  Engine& engine = *terms[0].engine;
  const auto in_order = [&] { return std::accumulate(terms.begin() + 1, terms.end(), terms[0]); };
  if (engine.composes()) return in_order();
  if (Sampler* sampler = engine.sampler()) {
    // Terms that cancel each other may have a small one between them, which they then round away.
    const std::size_t first = terms.size() > 2 ? sampler->pick(terms.size()) : 0;
    Value sum = terms[first];
    for (std::size_t i = 1; i < terms.size(); ++i) sum = sum + terms[(first + i) % terms.size()];
    return sum;
  }
  Tensor result = Tensor::empty(terms[0].dtype(), terms[0].shape());
  std::vector<Tensor> dense;
  dense.reserve(terms.size());
  bool in_blocks = suit_blocks(result);
  for (const Value& term : terms)
    in_blocks = suit_blocks(dense.emplace_back(term.tensor().contiguous())) && in_blocks;
  const Arithmetic in = engine.arithmetic(result.dtype);
  fill_row({result.storage->elements, 0, 1}, result.size(), in_blocks, [&](const auto& at) {
    return sum_in_any_order(in, dense | std::views::transform([&](const Tensor& term) {
                                  return at(ElementRow(term.storage->elements, term.offset, 1));
                                }));
  });
  const Value sum = engine.hold(std::move(result));
  return std::ranges::any_of(terms, is_differentiated) ? carried_by(in_order(), sum) : sum;
}

/// The values that must be finite for a gradient to be decided. A user's formula may hold
/// infinities and NaN as masks and limits, so in a fused backward an operand that is not selected
/// does not count.
std::vector<Value> needed_finite(const Vjp& d) {
  if (d.liberties.contains(Liberty::fused_backward) && traits_of(d.step->op).selects) {
    const Schema& op = schema_of(d.step->op);
    if (op.family != Family::elementwise) return {d.g, d.y};
    if (op.operand(0).use == Operand::Use::condition) return {d.x[d.wrt], d.g};
    return {d.x[d.wrt], d.g, d.y};
  }
  std::vector<Value> all = d.x;
  all.insert(all.end(), {d.g, d.y});
  return all;
}

}  // namespace

bool is_taped(const Engine& engine) { return Scope::mode_of(engine).tape != nullptr; }

bool is_differentiated(const Value& x) {
  return is_taped(*x.engine) && Scope::mode_of(*x.engine).tape->reaches(x.arg.tensor);
}

Value carried_by(const Value& carrier, const Value& values) {
  copy_into(carrier.tensor(), values.tensor());
  return carrier;
}

Value hull_of(std::span<const Value> alternatives, const Periods& made) {
  const auto either = [](const auto& a, const auto& b) { return hull(a, b); };
  const Value result = changed(either, alternatives[0], alternatives.back());
  for (std::size_t i = 1; i + 1 < alternatives.size(); ++i)
    map_into(result.tensor(), either, result.tensor(), alternatives[i].tensor());
  if (GradientTape* tape = Scope::mode_of(*result.engine).tape)
    tape->note_any_of(alternatives, made, result.arg.tensor);
  return result;
}

std::vector<Value> parts_of(const std::vector<Share>& shares) {
  std::vector<Value> parts;
  for (const Share& share : shares) {
    if (share.parts.empty()) parts.push_back(share.whole);
    parts.insert(parts.end(), share.parts.begin(), share.parts.end());
  }
  return parts;
}

Value total(const std::vector<Share>& shares) {
  if (shares.size() == 1) return shares[0].whole;
  std::vector<Value> wholes;
  wholes.reserve(shares.size());
  for (const Share& share : shares) wholes.push_back(share.whole);
  const std::vector<Value> parts = parts_of(shares);
  if (parts.size() == wholes.size()) return in_any_order(wholes);
  return any_of({[&] { return in_any_order(wholes); }, [&] { return in_any_order(parts); }});
}

bool is_same(const Value& a, const Value& b) {
  if (a.dtype() != b.dtype() || a.shape() != b.shape()) return false;
  auto other = b.tensor().begin();
  for (const Ball& element : a.tensor()) {
    if (element.mid != (*other).mid || element.radius != (*other).radius) return false;
    ++other;
  }
  return true;
}

Value only_where_finite(const Value& x, const Value& source) {
  if (all_finite(source.tensor())) return x;
  const auto forget = []<class B>(const B& own, const B& other) {
    return select(other.is_finite(), own, B::undecided());
  };
  if (!is_differentiated(x)) return changed(forget, x, source);
  // The undecided elements are applied as a factor, so that higher derivatives are undecided there
  // too.
  return x * changed(forget, x.engine->filled(x.dtype(), {}, 1), source);
}

Value only_where_finite(Value gradient, const Vjp& d) {
  std::vector<Value> sources = needed_finite(d);
  sources.push_back(gradient);
  const bool by_element = family_of(d.step->op) == Family::elementwise;
  for (const Value& source : sources) {
    if (all_finite(source.tensor())) continue;
    gradient = only_where_finite(
        gradient, by_element ? source : d.g.engine->filled(d.g.dtype(), {}, infinity));
  }
  return gradient;
}

Value sum_to_shape(const Value& gradient, const Shape& shape) {
  const Axes axes = broadcast_axes(shape, gradient.shape());
  return axes.empty() ? gradient : reshape(sum(gradient, axes, true), shape);
}

Value any_of(std::initializer_list<std::function<Value()>> formulas) {
  std::vector alternatives{(*formulas.begin())()};
  const Engine& engine = *alternatives[0].engine;
  const GradientTape* tape = Scope::mode_of(engine).tape;
  if (engine.composes() || (tape != nullptr && tape->is_of_a_body)) return alternatives[0];
  if (Sampler* sampler = engine.sampler()) {
    const std::size_t picked = sampler->pick(formulas.size());
    return picked == 0 ? alternatives[0] : formulas.begin()[picked]();
  }
  Shape shape = alternatives[0].shape();
  for (const auto& formula : std::span(formulas).subspan(1))
    shape = broadcast_shapes(shape, alternatives.emplace_back(formula()).shape());
  for (Value& each : alternatives) each = broadcast_to(each, shape);
  return hull_of(alternatives, {{Scope::mode_of(engine).vjp_began, engine.tensors().size()}});
}

Value any_between(const std::function<Value()>& one, const std::function<Value()>& other) {
  const Value first = one();
  const auto take_first = [&] { return Value(first); };
  if (first.engine->sampler() == nullptr) return any_of({take_first, other});
  const auto between = [&] {
    const Value last = other();
    const Value share = first.engine->hold(Tensor::scalar(first.dtype(), Ball::between(0, 1)));
    return where(equal(first, last), first, first + ((last - first) * share));
  };
  return any_of({take_first, other, between, between});
}

Value any_part_of(const Value& all, const std::function<Value()>& usual) {
  if (!is_differentiated(all) && all.engine->sampler() == nullptr)
    return any_of({usual, [&] { return Value(all); }, [&] { return all * 0; }});
  // Alternatives hold for the whole tensor at once, and here each element has its own part.
  return all * all.engine->hold(Tensor::scalar(all.dtype(), Ball::between(0, 1)));
}

Value shared_among(const Value& attains, const Value& g, const Axes& lanes, bool evenly) {
  const auto count = [&](const Value& flags) { return sum(astype(flags, g.dtype()), lanes, true); };
  const Value all = where(possibly(attains), g, 0);
  const auto split = [&] { return where(attains, g / count(attains), 0); };
  // A kernel may compute the count of ties in its own way, so it is not exact there.
  return where(count(possibly(attains)) < 1.5, all, evenly ? split() : any_part_of(all, split));
}

bool keeps_its_steps(const Value& x) {
  const Scope::Mode& mode = Scope::mode_of(*x.engine);
  return mode.recorder != nullptr || mode.tape != nullptr;
}

Value once(const Vjp& d, std::string_view name, const std::function<Value()>& part) {
  if (keeps_its_steps(d.g)) return part();
  if (!d.shared.contains(name)) d.shared.emplace(name, part().tensor());
  return d.g.engine->hold(d.shared.at(name));
}

Value possibly(const Value& condition) {
  if (condition.engine->composes()) return condition;
  return changed([](const auto& p) { return truth(!p.is(0), !p.is(0)); }, condition);
}

}  // namespace tensorcheck
