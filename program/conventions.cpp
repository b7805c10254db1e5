#include <fmt/format.h>

#include <charconv>
#include <sstream>

#include <tensorcheck/conventions.hpp>
#include <tensorcheck/error.hpp>

#include "program/schema.hpp"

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
    throw InputError(fmt::format("{} must be a number from 0 to {:g}, not '{}'", name, cap, text));
  }
}

template <NamedEnum E>
std::string text_of(E choice) {
  return std::string(name_of(choice));
}

std::string text_of(double number) { return fmt::format("{}", number); }

/// From `float16:float32,bfloat16:float32`.
void read(std::string_view /*name*/, std::string_view text, std::map<DType, DType>& declared) {
  std::map<DType, DType> dtypes;
  std::string spaced(text);
  std::ranges::replace(spaced, ',', ' ');
  std::istringstream pairs(spaced);
  for (std::string pair; pairs >> pair;) {
    const std::size_t colon = pair.find(':');
    if (colon == std::string::npos) break;
    dtypes[parse_dtype(pair.substr(0, colon))] = parse_dtype(pair.substr(colon + 1));
  }
  if (pairs || dtypes.empty()) {
    throw InputError(fmt::format(
        "result_dtype takes pairs of the usual dtype and the op's own, such as float16:float32, "
        "not '{}'",
        text));
  }
  declared = dtypes;
}

template <NamedEnum E>
void read(std::string_view name, std::string_view text, std::optional<E>& choice) {
  choice = parse_name<E>(name, text);
}

template <NamedEnum E>
std::string text_of(const std::optional<E>& choice) {
  return choice ? text_of(*choice) : "";
}

std::string text_of(const std::map<DType, DType>& dtypes) {
  std::string text;
  for (const auto& [usual, own] : dtypes)
    text += fmt::format("{}{}:{}", text.empty() ? "" : ",", name_of(usual), name_of(own));
  return text;
}

bool applies_to(Op op, std::string_view convention) {
  if (convention == "slices") return family_of(op) == Family::view;
  if (convention == "negative_index") return schema_of(op).takes_indices();
  if (convention.starts_with("bad_")) return family_of(op) != Family::call;
  return computes(op);
}

void set_for_op(Conventions& conventions, Op op, std::string_view name, std::string_view value) {
  std::vector<std::string_view> known;
  for_each_convention_of_an_op([&](std::string_view each, auto member) {
    known.push_back(each);
    if (each != name) return;
    if (!applies_to(op, name))
      throw InputError(fmt::format("{} does not apply to {}", name, name_of(op)));
    read(name, value, conventions.by_op[op].*member);
  });
  if (std::ranges::count(known, name) == 0) throw_unknown_name("convention of an op", name, known);
}

}  // namespace

void set_convention(Conventions& conventions, std::string_view name, std::string_view value) {
  if (const std::size_t dot = name.find('.'); dot != std::string_view::npos) {
    set_for_op(conventions, op_named(name.substr(0, dot)), name.substr(dot + 1), value);
    return;
  }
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
  const auto add = [&](std::string_view name, const auto& value) {
    const auto source = conventions.sources.find(name);
    result.push_back({std::string(name), text_of(value),
                      source == conventions.sources.end() ? "" : source->second});
  };
  for_each_convention([&](std::string_view name, auto member) {
    if (conventions.*member != defaults.*member) add(name, conventions.*member);
  });
  for (const auto& entry : conventions.by_op) {
    for_each_convention_of_an_op([&](std::string_view name, auto member) {
      if (const auto& own = entry.second.*member; !text_of(own).empty())
        add(fmt::format("{}.{}", name_of(entry.first), name), own);
    });
  }
  return result;
}

}  // namespace tensorcheck
