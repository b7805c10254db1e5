// Named enumerations, and sets of them. An enumeration E takes part by declaring
// `names(E)`, which returns the name of each enumerator in order.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <compare>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace tensorcheck {

template <class... Texts>
constexpr auto name_list(Texts... texts) {
  return std::array<std::string_view, sizeof...(Texts)>{texts...};
}

template <class E>
concept NamedEnum = std::is_enum_v<E> && requires { names(E{}); };

template <NamedEnum E>
inline constexpr auto names_of = names(E{});

template <NamedEnum E>
inline constexpr std::size_t count_of = names_of<E>.size();

template <NamedEnum E>
constexpr std::string_view name_of(E value) {
  return names_of<E>[static_cast<std::size_t>(value)];
}

/// Throws an InputError that calls `given` an unknown `what` and offers the nearest valid name.
[[noreturn]] void throw_unknown_name(std::string_view what, std::string_view given,
                                     std::span<const std::string_view> valid);

template <NamedEnum E>
E parse_name(std::string_view what, std::string_view text) {
  const auto found = std::ranges::find(names_of<E>, text);
  if (found == names_of<E>.end()) throw_unknown_name(what, text, names_of<E>);
  return static_cast<E>(found - names_of<E>.begin());
}

template <NamedEnum E>
class EnumSet {
 public:
  constexpr EnumSet() = default;
  constexpr EnumSet(std::initializer_list<E> members) {
    for (const E member : members) insert(member);
  }

  /// Every enumerator from `first` to `last`, both included.
  static constexpr EnumSet range(E first, E last) {
    EnumSet set;
    for (auto i = position(first); i <= position(last); ++i) set.insert(static_cast<E>(i));
    return set;
  }
  static constexpr EnumSet all() { return range(E{}, static_cast<E>(count_of<E> - 1)); }

  constexpr void insert(E member) { words_[position(member) / 64] |= bit(member); }
  constexpr void insert_if(bool condition, E member) {
    if (condition) insert(member);
  }
  [[nodiscard]] constexpr bool contains(E member) const {
    return (words_[position(member) / 64] & bit(member)) != 0;
  }
  [[nodiscard]] constexpr bool includes(EnumSet other) const { return (other - *this).empty(); }
  [[nodiscard]] constexpr bool empty() const { return size() == 0; }
  [[nodiscard]] constexpr int size() const {
    return std::popcount(words_[0]) + std::popcount(words_[1]);
  }

  [[nodiscard]] std::vector<E> members() const {
    std::vector<E> result;
    result.reserve(size());
    for (std::size_t w = 0; w < words_.size(); ++w) {
      for (auto rest = words_[w]; rest != 0; rest &= rest - 1) {
        result.push_back(static_cast<E>((64 * w) + std::countr_zero(rest)));
      }
    }
    return result;
  }
  [[nodiscard]] std::vector<std::string_view> member_names() const {
    std::vector<std::string_view> result;
    for (const E member : members()) result.push_back(name_of(member));
    return result;
  }

  friend constexpr EnumSet operator|(EnumSet a, EnumSet b) {
    return from_words(a.words_[0] | b.words_[0], a.words_[1] | b.words_[1]);
  }
  friend constexpr EnumSet operator&(EnumSet a, EnumSet b) {
    return from_words(a.words_[0] & b.words_[0], a.words_[1] & b.words_[1]);
  }
  friend constexpr EnumSet operator-(EnumSet a, EnumSet b) {
    return from_words(a.words_[0] & ~b.words_[0], a.words_[1] & ~b.words_[1]);
  }
  constexpr EnumSet& operator|=(EnumSet other) { return *this = *this | other; }
  auto operator<=>(const EnumSet&) const = default;

 private:
  static_assert(count_of<E> <= 128);
  static constexpr std::size_t position(E member) { return static_cast<std::size_t>(member); }
  static constexpr std::uint64_t bit(E member) { return 1ULL << (position(member) % 64); }
  static constexpr EnumSet from_words(std::uint64_t low, std::uint64_t high) {
    EnumSet set;
    set.words_ = {low, high};
    return set;
  }

  std::array<std::uint64_t, 2> words_{};
};

}  // namespace tensorcheck
