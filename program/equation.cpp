#include "program/equation.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>
#include <numeric>

#include <tensorcheck/error.hpp>

namespace tensorcheck {
namespace {

bool is_label(char letter) {
  return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z');
}

/// Reads labels from the front of `rest`, for as long as there are any.
List read_labels(std::string_view& rest) {
  List labels;
  while (!rest.empty()) {
    const bool is_ellipsis = rest.starts_with("...");
    if (!is_ellipsis && !is_label(rest[0]) && rest[0] != ' ') break;
    if (rest[0] != ' ') labels.push_back(is_ellipsis ? Labels::ellipsis : rest[0]);
    rest.remove_prefix(is_ellipsis ? 3 : 1);
  }
  if (std::ranges::count(labels, Labels::ellipsis) > 1)
    throw InputError("a term of an equation takes one '...' at most");
  return labels;
}

std::string labels_text(const List& labels) {
  std::string text;
  for (const Index label : labels)
    text += label == Labels::ellipsis ? "..." : std::string(1, static_cast<char>(label));
  return text;
}

/// False if it has no ellipsis.
bool spread_ellipsis(List& labels, Index axes) {
  const auto place = std::ranges::find(labels, Labels::ellipsis);
  if (place == labels.end()) return false;
  List spread(axes);
  std::iota(spread.begin(), spread.end(), -axes);
  labels.insert(labels.erase(place), spread.begin(), spread.end());
  return true;
}

}  // namespace

Labels parse_equation(std::string_view equation, std::size_t operands) {
  Labels labels{{read_labels(equation)}};
  while (equation.starts_with(',')) {
    equation.remove_prefix(1);
    labels.operands.push_back(read_labels(equation));
  }
  std::map<Index, Index> uses;
  for (const List& term : labels.operands) {
    for (const Index label : term) ++uses[label];
  }
  if (equation.starts_with("->")) {
    equation.remove_prefix(2);
    labels.result = read_labels(equation);
  } else {
    for (const auto& [label, count] : uses) {
      if (count == 1 || label == Labels::ellipsis) labels.result.push_back(label);
    }
  }
  if (!equation.empty())
    throw InputError("an equation has letters, commas, '...' and one '->', as in \"ij,jk->ik\"");
  if (labels.operands.size() != operands) {
    throw InputError(fmt::format("the equation has {} terms, for {} operands",
                                 labels.operands.size(), operands));
  }
  for (const Index label : labels.result) {
    if (label == Labels::ellipsis) continue;
    if (!uses.contains(label) || std::ranges::count(labels.result, label) > 1) {
      throw InputError(fmt::format("the result's '{}' must stand once there, and in an operand",
                                   labels_text({label})));
    }
  }
  return labels;
}

std::string equation_text(const Labels& labels) {
  std::vector<std::string> terms(labels.operands.size());
  std::ranges::transform(labels.operands, terms.begin(), labels_text);
  return fmt::format("{}->{}", fmt::join(terms, ","), labels_text(labels.result));
}

std::optional<Labels> with_ellipsis_spread(Labels labels, std::span<const Index> ranks) {
  Index most = 0;
  for (auto rank = ranks.begin(); List& term : labels.operands) {
    const Index axes = std::max<Index>(*rank + 1 - std::ssize(term), 0);
    if (spread_ellipsis(term, axes)) most = std::max(most, axes);
    if (std::ssize(term) != *rank++) return std::nullopt;
  }
  spread_ellipsis(labels.result, most);
  return labels;
}

}  // namespace tensorcheck
