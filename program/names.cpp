#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cctype>
#include <numeric>

#include <tensorcheck/error.hpp>
#include <tensorcheck/names.hpp>

namespace tensorcheck {
namespace {

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const unsigned char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 0; j < b.size(); ++j) {
      const std::size_t replaced = diagonal + (std::tolower(letter) == b[j] ? 0 : 1);
      diagonal = row[j + 1];
      row[j + 1] = std::min({replaced, row[j] + 1, row[j + 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

void throw_unknown_name(std::string_view what, std::string_view given,
                        std::span<const std::string_view> valid) {
  given = given.substr(0, 80);
  const auto distance = [&](std::string_view name) {
    const bool abbreviated = given.size() >= 3 && name.starts_with(given);
    return abbreviated ? 1 : edit_distance(given, name);
  };
  const auto nearest = std::ranges::min_element(valid, {}, distance);
  if (nearest != valid.end() && distance(*nearest) <= 1 + (given.size() / 3)) {
    throw InputError(fmt::format("unknown {} '{}'; did you mean '{}'?", what, given, *nearest));
  }
  if (valid.empty()) throw InputError(fmt::format("unknown {} '{}'", what, given));
  throw InputError(
      fmt::format("unknown {} '{}'; choose from {}", what, given, fmt::join(valid, ", ")));
}

}  // namespace tensorcheck
