#include "properties/search/result.hpp"

#include "adapters/protocol/bad_reply.hpp"

namespace tensorcheck {
namespace {

constexpr Index small_case = 500;

}  // namespace

void SearchResult::end_with(const InputError& cause) {
  if (!error.empty()) return;
  error = cause.what();
  if (const auto* reply = dynamic_cast<const BadReply*>(&cause)) badly_answered = *reply->content;
}

void SearchResult::add(const BucketKey& key, Bucket bucket) {
  Bucket& kept = buckets[key];
  const Index count = kept.count + bucket.count;
  const auto order = [](const Bucket& each) {
    return std::tie(each.size, each.property, each.index);
  };
  if (kept.count == 0 || order(bucket) < order(kept)) kept = std::move(bucket);
  kept.count = count;
}

SearchResult& SearchResult::operator+=(const SearchResult& other) {
  for (const auto& [property, tally] : other.tallies) tallies[property] += tally;
  for (const auto& [key, bucket] : other.buckets) add(key, bucket);
  if (error.empty()) std::tie(error, badly_answered) = std::tie(other.error, other.badly_answered);
  measured_pace = std::max(measured_pace, other.measured_pace);
  return *this;
}

bool SearchResult::has_failure(bool counting_known) const {
  return std::ranges::any_of(tallies, [&](const auto& each) {
    return each.second.failed > 0 || (counting_known && each.second.known > 0);
  });
}

void SearchResult::keep_first_fault(bool counting_known) {
  const auto first = std::ranges::min_element(buckets, {}, [&](const auto& each) {
    return std::tuple(!counting_known && each.first.signature.is_excused(), !each.first.repeats,
                      each.second.size);
  });
  std::erase_if(buckets, [kept = first->first.signature](const auto& each) {
    return each.first.signature != kept;
  });
}

void record(SearchResult& searched, const Failure& failure, Bucket bucket) {
  Tally& tally = searched.tallies[bucket.property];
  const bool is_compared = failure.signature.change != Change::none;
  ++(failure.signature.is_excused() ? tally.known : tally.failed);
  const bool is_predicted =
      is_compared ? !failure.comparison.varies : failure.known_cause.is_predicted;
  tally.unpredicted += is_predicted ? 0 : 1;
  tally.checked += is_compared && is_predicted ? 1 : 0;
  bucket.comparison = failure.comparison;
  tally.masked_steps += failure.masked;
  bucket.count = 1;
  if (!failure.repeats || failure.stage == Failure::Stage::seen ||
      ((is_compared || failure.signature.known.empty()) && bucket.size <= small_case))
    bucket.as_seen = std::make_shared<Failure>(failure);
  searched.add({failure.signature, failure.repeats, failure.repeats ? failure.tags : TagSet()},
               std::move(bucket));
}

void record_saved(SearchResult& searched, const Failure& failure, std::string_view property,
                  Case content) {
  const Tally& tally = searched.tallies[std::string(property)];
  record(searched, failure,
         {.property = std::string(property),
          .index = tally.failed + tally.known,
          .recall = [content = std::move(content)](const Declaration& backend) {
            return trial_as_is(content, backend);
          }});
}

}  // namespace tensorcheck
