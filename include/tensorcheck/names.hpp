// Named enumerations, and sets of them. An enumeration E takes part by declaring
// `names(E)`, which returns the name of each enumerator in order.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <compare>
#include <cstdint>
#include <functional>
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
  [[nodiscard]] constexpr bool empty() const { return *this == EnumSet(); }
  [[nodiscard]] constexpr int size() const {
    int count = 0;
    for (const std::uint64_t word : words_) count += std::popcount(word);
    return count;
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

  friend constexpr EnumSet operator|(EnumSet a, EnumSet b) { return a.with(b, std::bit_or()); }
  friend constexpr EnumSet operator&(EnumSet a, EnumSet b) { return a.with(b, std::bit_and()); }
  friend constexpr EnumSet operator-(EnumSet a, EnumSet b) { return a.with(a & b, std::bit_xor()); }
  constexpr EnumSet& operator|=(EnumSet other) { return *this = *this | other; }
  auto operator<=>(const EnumSet&) const = default;

 private:
  static constexpr std::size_t position(E member) { return static_cast<std::size_t>(member); }
  static constexpr std::uint64_t bit(E member) { return 1ULL << (position(member) % 64); }
  template <class Combine>
  constexpr EnumSet with(EnumSet other, Combine combine) {
    for (std::size_t i = 0; i < words_.size(); ++i) words_[i] = combine(words_[i], other.words_[i]);
    return *this;
  }

  std::array<std::uint64_t, (count_of<E> + 63) / 64> words_{};
};

}  // namespace tensorcheck
