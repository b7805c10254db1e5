#include "properties/known/site.hpp"

#include "program/schema.hpp"

namespace tensorcheck {
namespace {

/// A fault of a plain op says nothing about that op under a transform, with two exceptions: the
/// library refuses it in the same words, or it only maps the op and so gives the same values.
bool carries_over_to_transforms(const FaultMatch& match, TagSet tags) {
  const bool only_maps = (tags & TagSet{Tag::vjp, Tag::jvp}).empty();
  return (!match.message.empty() && match.kinds == EnumSet{Mismatch::refusal}) ||
         (only_maps && (match.gives || !match.as_if.empty()));
}

bool has_tags_of(const FaultMatch& match, const FaultSite& site) {
  TagSet tags = site.tags();
  if (!site.is_in_function) {
    if (tags.contains(Tag::compiled) && !match.tags.contains(Tag::compiled)) return false;
    if (!(tags & transform_tags).empty() && (match.tags & transform_tags).empty()) {
      if (!carries_over_to_transforms(match, tags)) return false;
      tags.insert_if(tags.contains(Tag::vjp), Tag::backward);
    }
  }
  return tags.includes(match.tags) && (tags & match.without).empty();
}

}  // namespace

bool names_op(const FaultMatch& match, std::string_view op) {
  return std::ranges::count(match.ops, op) > 0;
}

bool matches(const FaultMatch& match, const FaultSite& site) {
  return (names_op(match, site.op) || (!site.is_in_function && names_op(match, any_op))) &&
         (!match.when || site.satisfies(match.when)) && has_tags_of(match, site);
}

}  // namespace tensorcheck
