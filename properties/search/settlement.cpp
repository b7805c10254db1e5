#include "properties/search/settlement.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "properties/judge/plainest_error.hpp"
#include "properties/search/investigate.hpp"

namespace tensorcheck {
namespace {

constexpr std::size_t most_compared = 12;
/// With fewer failures, a tag that they all have may be there by chance.
constexpr Index enough_failures = 8;
/// A larger relative error is no matter of a budget.
constexpr Real largest_approximation = 0.02L;

/// The failures of the search that have the signature of this one.
struct Alike {
  Alike(const Failure& failure, const SearchResult& searched) : tags(failure.tags) {
    for (const auto& [key, bucket] : searched.buckets) {
      if (key.signature != failure.signature || !key.repeats) continue;
      count += bucket.count;
      tags = tags & key.tags;
      if (bucket.as_seen && examples.size() < most_compared)
        examples.push_back(bucket.as_seen.get());
    }
  }

  Index count = 0;
  TagSet tags;  ///< Those that all have.
  std::vector<const Failure*> examples;
};

enum class Effect : std::uint8_t { none, left_out, predicted };

Effect effect_on(const Failure& failure, const Declaration& declared) {
  const std::optional<Trial> trial = trial_if_valid(failure.trial.content, declared);
  if (!trial) return Effect::left_out;
  try {
    const Verdict verdict = judge(*trial, failure.observed, declared);
    if (verdict.difference || verdict.suspicion) return Effect::none;
    return verdict.undecided > 0 ? Effect::left_out : Effect::predicted;
  } catch (const InputError&) {
    return Effect::none;  // The library did not give a tensor that is now expected.
  }
}

bool is_nearly_right(const Failure& failure) {
  if (failure.difference.elements.empty()) return false;
  const ElementError error = plainest_error(failure.trial, failure.observed, failure.difference);
  return std::abs(error.observed - error.expected.mid) <=
         largest_approximation * std::abs(error.expected.mid);
}

/// The narrower of two that do the same comes first.
std::vector<Settlement> conventions_to_try(const Failure& failure) {
  std::vector<Settlement> of_the_op, of_all;
  for_each_convention([&]<class Choice>(std::string_view name, Choice Conventions::*) {
    std::vector<std::string> values;
    if constexpr (NamedEnum<Choice>) {
      values.assign(names_of<Choice>.begin(), names_of<Choice>.end());
    } else if (name.ends_with("_ulps") && is_nearly_right(failure)) {
      for (int power = 0; power <= 20; ++power) values.push_back(fmt::to_string(Index{1} << power));
    }
    for (const std::string& value : values) {
      of_the_op.push_back({fmt::format("{}.{}", failure.signature.op, name), value});
      of_all.push_back({std::string(name), value});
    }
  });
  of_the_op.insert(of_the_op.end(), of_all.begin(), of_all.end());
  return of_the_op;
}

/// A convention may leave a case out for a reason that has nothing to do with its failure.
bool bears_on(const Settlement& settlement, const Failure& failure) {
  const Mismatch kind = failure.signature.kind;
  if (settlement.value == "refused") return kind == Mismatch::refusal || kind == Mismatch::crash;
  return !settlement.convention.ends_with("slices") || kind == Mismatch::aliasing;
}

std::optional<Settlement> convention_for(const Failure& failure, const Alike& alike,
                                         Declaration declared) {
  const Conventions usual = declared.conventions;
  std::optional<Settlement> best;
  std::pair<Effect, Index> most{Effect::none, 0};
  for (const Settlement& each : conventions_to_try(failure)) {
    try {
      set_convention(declared.conventions = usual, each.convention, each.value);
    } catch (const InputError&) {
      continue;  // One op cannot have it.
    }
    const Effect effect = effect_on(failure, declared);
    if (effect == Effect::none || (effect == Effect::left_out && !bears_on(each, failure)))
      continue;
    const auto is_settled = [&](const Failure* other) {
      return effect_on(*other, declared) != Effect::none;
    };
    const std::pair score{effect, Index{std::ranges::count_if(alike.examples, is_settled)}};
    // One that fits the smallest case and few others does so by chance.
    if (score <= most || 3 * score.second < std::ssize(alike.examples)) continue;
    best = each;
    most = score;
  }
  return best;
}

/// The larger of the first operand and the result, by its word in a condition, and its rank.
std::pair<std::string_view, Index> highest_rank(const Failure& failure) {
  const Step& step = program_of(failure).steps[failure.step.value_or(0)];
  const auto rank_of = [&](TensorId id) {
    return id == no_tensor ? 0 : failure.trial.expected.tensors[id].rank();
  };
  const Index of_first = rank_of(step.args.at(0).tensor), of_result = rank_of(target_of(step));
  return of_first > of_result ? std::pair("a", of_first) : std::pair("result", of_result);
}

/// What all the refused steps have, and the op's other steps need not.
std::vector<std::string> refused_features(const Failure& failure, const Alike& alike, Op op,
                                          const Capabilities& can) {
  TagSet tags = alike.count >= enough_failures ? alike.tags : telling_tags(alike.tags);
  tags = tags & TagSet::range(Tag::zero_size, Tag::into);
  if (tags.contains(Tag::zero_dim)) tags = tags - TagSet{Tag::single_element};
  // A dtype says nothing if the op has no other, or if it is only the simplest.
  if (can.dtypes(op).size() < 2 || alike.count < enough_failures)
    tags = tags - TagSet::range(Tag::boolean, Tag::float64);
  std::vector<std::string> features;
  if (failure.tags.contains(Tag::backward)) features.emplace_back("has_gradient(result)");
  for (const std::string_view tag : (tags - TagSet{Tag::high_rank}).member_names()) {
    const auto requires_it = [&](const Restriction& each) {
      return each.ops.contains(op) && each.condition.text() == tag;
    };
    if (std::ranges::none_of(can.domain, requires_it))
      features.push_back(fmt::format("has({})", tag));
  }
  if (const auto [word, rank] = highest_rank(failure); rank > 2)
    features.push_back(fmt::format("rank({}) >= {}", word, rank));
  return features;
}

std::optional<Settlement> domain_for(const Failure& failure, const Alike& alike,
                                     Declaration declared) {
  const Step& step = program_of(failure).steps[failure.step.value_or(0)];
  if (step.function || is_autograd(step)) return std::nullopt;
  const std::vector<std::string> features =
      refused_features(failure, alike, step.op, declared.capabilities);
  if (features.empty()) return std::nullopt;
  const std::string only_if = features.size() == 1 && features[0].ends_with(')')
                                  ? "!" + features[0]
                                  : fmt::format("!({})", fmt::join(features, " && "));
  declared.capabilities.domain.push_back({{step.op}, only_if});
  if (trial_if_valid(failure.trial.content, declared)) return std::nullopt;
  return Settlement{.only_if = only_if};
}

}  // namespace

std::optional<Settlement> settlement_of(const Failure& failure, const SearchResult& searched,
                                        const Declaration& backend) {
  if (!failure.repeats || !failure.step || failure.stage != Failure::Stage::shrunk)
    return std::nullopt;
  const Alike alike(failure, searched);
  const Declaration declared{backend.name, backend.version, backend.capabilities,
                             backend.conventions};
  if (auto convention = convention_for(failure, alike, declared)) return convention;
  return failure.signature.kind == Mismatch::refusal ? domain_for(failure, alike, declared)
                                                     : std::nullopt;
}

}  // namespace tensorcheck
