#include <fmt/format.h>

#include <charconv>

#include <tensorcheck/conventions.hpp>
#include <tensorcheck/error.hpp>

namespace tensorcheck {
namespace {

template <NamedEnum E>
void read(std::string_view name, std::string_view text, E& choice) {
  choice = parse_name<E>(name, text);
}

void read(std::string_view name, std::string_view text, double& number) {
  const double cap = name == "clip_epsilon" ? max_clip_epsilon : max_ulps;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  const bool in_range = number >= 0 && number <= cap;
  if (error != std::errc{} || end != text.end() || !in_range) {
    throw InputError(fmt::format("{} must be a number from 0 to {}, not '{}'", name, cap, text));
  }
}

template <NamedEnum E>
std::string text_of(E choice) {
  return std::string(name_of(choice));
}

std::string text_of(double number) { return fmt::format("{}", number); }

}  // namespace

void set_convention(Conventions& conventions, std::string_view name, std::string_view value) {
  std::vector<std::string_view> known;
  for_each_convention([&](std::string_view each, auto member) {
    known.push_back(each);
    if (each == name) read(name, value, conventions.*member);
  });
  if (std::ranges::find(known, name) == known.end()) throw_unknown_name("convention", name, known);
}

std::vector<Departure> departures(const Conventions& conventions) {
  const Conventions defaults;
  std::vector<Departure> result;
  for_each_convention([&](std::string_view name, auto member) {
    if (conventions.*member == defaults.*member) return;
    const auto source = conventions.sources.find(name);
    result.push_back({std::string(name), text_of(conventions.*member),
                      source == conventions.sources.end() ? "" : source->second});
  });
  return result;
}

}  // namespace tensorcheck
