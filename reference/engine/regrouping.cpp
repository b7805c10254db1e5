#include "reference/engine/regrouping.hpp"

#include <tensorcheck/core/any_order.hpp>

#include "reference/engine/scope.hpp"
#include "reference/ops/entry.hpp"

namespace tensorcheck {
namespace {

/// `x = x + x` doubles a chain with each step. Past this length, nothing is decided.
constexpr std::size_t longest_chain = 256;

/// The longest usual formula for one slope, such as that of gelu, multiplies so often.
constexpr Real roundings_of_a_slope = 6;

bool is_additive(Algebra algebra) {
  return algebra == Algebra::sum || algebra == Algebra::difference;
}
bool is_multiplicative(Algebra algebra) {
  return algebra == Algebra::product || algebra == Algebra::quotient;
}

void widen_by_any_order(const Value& result, bool is_product, const std::vector<Tensor>& links) {
  const Arithmetic arithmetic = result.engine->arithmetic(result.dtype()).unrounded();
  std::vector<Tensor> dense;
  std::ranges::transform(links, std::back_inserter(dense), &Tensor::copy);
  std::vector<Ball> parts(links.size());
  Index at = 0;
  update(result.tensor(), [&](const Ball& each) {
    std::ranges::transform(dense, parts.begin(),
                           [&](const Tensor& link) { return link.storage->elements[at]; });
    ++at;
    if (links.size() > longest_chain) return Ball::undecided();
    return hull(each, is_product ? product_in_any_order(arithmetic, parts)
                                 : sum_in_any_order(arithmetic, parts));
  });
}

void widen_by_roundings(const Value& result, Index count) {
  const Arithmetic in = result.engine->arithmetic(result.dtype()).accumulator();
  const DTypeLimits& format = limits_of(in.dtype);
  const double error = 2 * in.added_up(count) * format.unit_roundoff;
  update(result.tensor(), [&]<class B>(const B& each) {
    if (each.is_nan()) return each;
    // The radius so far is at least a roundoff of the terms' magnitudes. An infinity hides them.
    if (each.magnitude() + (each.radius / format.unit_roundoff) > format.highest)
      return B::undecided();
    return B{each.mid, each.radius + (error * each.magnitude()), each.any_sign};
  });
}

/// A derivative is a sum over the paths through the function, each a product of slopes. Libraries
/// group that sum in their own ways: forward or back, example by example or all at once. Every
/// grouping is off by at most the roundings of the longest path, times the sum of the paths' sizes.
/// This is the step's share of those roundings.
Real path_error_of(const Engine& engine, const Step& step, TensorId out) {
  Real roundoff = 0;
  Index most = 1, least = limits::tensor_elements;
  const auto meet = [&](TensorId id) {
    if (id == no_tensor) return;
    const Tensor& x = engine.tensor(id);
    roundoff = std::max(roundoff, is_float(x.dtype) ? info(x.dtype).unit_roundoff : 0);
    most = std::max(most, x.size());
    least = std::min(least, std::max<Index>(x.size(), 1));
  };
  meet(out);
  for (const Arg& arg : step.args) meet(arg.tensor);
  // How many paths may be added up in one element, in either direction.
  const Family family = family_of(step.op);
  const bool is_regular = family == Family::elementwise || family == Family::reduction ||
                          family == Family::view || family == Family::write;
  const Index terms = is_regular ? most / least : most;
  return roundoff * (static_cast<Real>(terms) + (is_view(step) ? 0 : roundings_of_a_slope));
}

}  // namespace

void Regrouping::add_to_running_sum(const Step& step, const Value& result) {
  const Family family = family_of(step.op);
  const Algebra algebra = traits_of(step.op).algebra;
  const TensorId out = result.arg.tensor;
  if (family == Family::matmul) terms_[out] = engine_->tensor(step.args[0].tensor).shape.back();
  if (family == Family::reduction && algebra == Algebra::sum)
    terms_[out] =
        engine_->tensor(step.args[0].tensor).size() / std::max<Index>(1, result.tensor().size());
  if (family != Family::elementwise || !is_additive(algebra) || !is_float(result.dtype())) return;
  Index count = 0;
  for (const Arg& arg : step.args) count += terms_.contains(arg.tensor) ? terms_.at(arg.tensor) : 0;
  if (count == 0) return;
  terms_[out] = count + 1;
  widen_by_roundings(result, count);
}

std::vector<Tensor> Regrouping::links_of(const Arg& operand, bool is_product,
                                         const Value& result) const {
  const Tensor whole = operand.is_scalar()
                           ? Tensor::from({operand.scalar_dtype(), {}, {operand.scalar}})
                           : result.engine->tensor(operand.tensor);
  const auto found = chains_.find(operand.tensor);
  const bool goes_on = found != chains_.end() && found->second.is_product == is_product &&
                       whole.dtype == result.dtype();
  const Arithmetic arithmetic = result.engine->arithmetic(result.dtype());
  std::vector<Tensor> links =
      goes_on ? found->second.links : std::vector{as_operand(whole, arithmetic).copy()};
  for (Tensor& link : links) link = broadcast_view(link, result.shape());
  return links;
}

void Regrouping::extend_chain(const Step& step, const Value& result) {
  const Algebra algebra = traits_of(step.op).algebra;
  const bool is_product = is_multiplicative(algebra);
  const Arithmetic arithmetic = result.engine->arithmetic(result.dtype()).unrounded();
  const auto inverse = [&](const Ball& x) {
    return is_product ? arithmetic.divide({1}, x) : negated(x);
  };
  Chain chain{is_product, links_of(step.args[0], is_product, result)};
  for (const Tensor& link : links_of(step.args[1], is_product, result)) {
    const bool is_inverted = algebra == Algebra::difference || algebra == Algebra::quotient;
    chain.links.push_back(is_inverted ? mapped(link.dtype, inverse, link) : link);
  }
  if (chain.links.size() > 2) widen_by_any_order(result, is_product, chain.links);
  if (chain.links.size() <= longest_chain) chains_[result.arg.tensor] = std::move(chain);
}

/// A step that only moves elements, or negates them, does so to each link.
void Regrouping::carry_chain(const Step& step, const Value& result) {
  const auto found = chains_.find(step.args[0].tensor);
  if (found == chains_.end()) return;
  Chain chain = found->second;
  Engine& engine = *result.engine;
  const Scope aside(engine, {.within = {Within::formula}, .counted = false});
  for (Tensor& link : chain.links) {
    const bool negates = traits_of(step.op).algebra == Algebra::negation;
    if (negates && chain.is_product && &link != chain.links.data()) break;
    Step own = step;
    own.set_outs({});
    link.dtype = result.dtype();
    own.args = {engine.hold(link.copy()).arg};
    link = engine.take(own).tensor();
  }
  chains_[result.arg.tensor] = std::move(chain);
}

// An update by `+=` or `-=` goes on with its destination's chain. Any write ends the others.
void Regrouping::before(const Step& step) {
  if (!is_write(step) || !engine_->liberties(step).contains(Liberty::reassociation)) return;
  const Value destination(*engine_, step.args[0].tensor);
  if (!is_additive(traits_of(step.op).algebra) || !is_float(destination.dtype())) {
    chains_.clear();
    return;
  }
  Chain chain{false, links_of(step.args[0], false, destination)};
  const Scope aside(*engine_, {.within = {Within::formula}, .counted = false});
  const Value change = engine_->hold(Tensor::zeros(destination.dtype(), destination.shape()));
  Step onto_zeros = step;
  onto_zeros.args[0] = change.arg;
  engine_->take(onto_zeros);
  chain.links.push_back(change.tensor());
  chains_ = {{destination.arg.tensor, std::move(chain)}};
}

void Regrouping::after(const Step& step, TensorId out) {
  const Liberties liberties = engine_->liberties(step);
  const Value result(*engine_, out);
  if (liberties.contains(Liberty::path_order) && !is_call(step))
    *path_error_ += path_error_of(*engine_, step, out);
  if (liberties.contains(Liberty::running_sum) && out != no_tensor)
    add_to_running_sum(step, result);
  if (!liberties.contains(Liberty::reassociation)) return;

  if (is_write(step) && !chains_.empty() && chains_.begin()->second.links.size() > 2)
    widen_by_any_order({*engine_, step.args[0].tensor}, false, chains_.begin()->second.links);
  if (out == no_tensor || !is_float(result.dtype())) return;
  const bool is_elementwise = family_of(step.op) == Family::elementwise;
  const Algebra algebra = is_elementwise ? traits_of(step.op).algebra : Algebra::none;
  if (is_additive(algebra) || is_multiplicative(algebra)) {
    extend_chain(step, result);
  } else if (is_view(step) || algebra != Algebra::none) {
    carry_chain(step, result);
  }
}

}  // namespace tensorcheck
