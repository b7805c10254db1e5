// An attribute of an op is a named value of one of seven types. The type decides how it is read,
// written, printed, checked, sent, drawn and shrunk, so an entry only has to describe it.
#pragma once

#include <tensorcheck/program.hpp>

namespace tensorcheck {

/// What an attribute says about the operand's axes, for those that must fit them to be valid.
enum class Role : std::uint8_t {
  none,
  reduced_axes,     ///< All of them, if absent.
  reduced_axis,     ///< One, or all of them if absent. A step holds it in `axes`.
  flipped_axes,     ///< All of them, if absent.
  permutation,      ///< Of the operand's axes.
  lane_axis,        ///< An axis of the operand, which the result has too.
  joined_axis,      ///< The one axis on which the operands may differ.
  taken_axis,       ///< The axes of the indices take its place.
  paired_axis,      ///< On every other axis, the indices go with the operand.
  unit_axis,        ///< An axis of extent 1 that the result loses.
  dropped_axis,     ///< Any other that it loses.
  new_axis,         ///< An axis that the result gains.
  broadcast_shape,  ///< One that the operand broadcasts to.
  regrouped_shape,  ///< One with as many elements, in which one extent may be -1.
  repetitions,      ///< Factors of the extents, aligned from the right.
  diagonal,         ///< How far above the main diagonal of the last two axes.
  correction,       ///< What is taken from a lane's length, to give its degrees of freedom.
  subscripts,
  key,           ///< Subscripts, some of which may be tensors.
  dtype,         ///< Of the result.
  operand_axis,  ///< Any other axis of the operand.
  position,      ///< An index on the op's axis.
  count,         ///< How many elements of the op's axis are kept.
  left_axes,     ///< Those of the first operand that are summed over,
  right_axes,    ///< and those of the second that go with them.
  groups,        ///< Into how many equal parts the channels fall.
  equation,      ///< Of `einsum`.
  of_function,  ///< It refers to a function's parameters or result, and is drawn with the function.
};

/// The form of a list, and the numbers that generators put into it.
struct ListForm {
  Index per_axis = 0;  ///< So many numbers for each axis of the first operand,
  Index length = 0;    ///< or else so many in all.
  Index least = 0;     ///< The plainest number. If it is not negative, none may be.
  Index most = 3;
  bool is_mostly_raised = false;  ///< Otherwise most of them are the plainest.
};

struct Attribute {
  enum class Type : std::uint8_t { flag, integer, number, choice, list, subscripts, text };

  /// In a list, JSON's null.
  static constexpr Index null = std::numeric_limits<Index>::min();

  std::string_view key;  ///< In a case file.
  Type type{};
  Role role = Role::none;
  std::optional<AttributeValue> usual;  ///< Where a case leaves it out. None if it is required.
  std::vector<AttributeValue> samples;  ///< What generators choose among.
  double chance = 0;                    ///< That generators set a flag.
  std::vector<std::string_view> choices;
  ListForm form;
  bool is_positional = false;  ///< Listings print it without its key.

  [[nodiscard]] AttributeValue get(const Step& step) const;
  void set(Step& step, AttributeValue value) const;
  /// False, 0 or an empty list, as its type has it.
  [[nodiscard]] AttributeValue zero() const;
  /// The usual value, or else the simplest one that suits a first operand of this rank.
  [[nodiscard]] AttributeValue plainest(Index rank) const;

  /// Throws an InputError unless the step's value is well formed.
  void check(const Step& step) const;

  /// As in a listing. Empty, if the step has the usual value.
  [[nodiscard]] std::string print(const Step& step) const;

  /// Whether a written case leaves the attribute out. That happens only to members of
  /// Step, so an adapter need not know the usual value of any other attribute.
  [[nodiscard]] bool is_implied(const AttributeValue& value) const;

  [[nodiscard]] Attribute with_role(Role other) const;
  [[nodiscard]] Attribute positional() const;

  bool operator==(const Attribute& other) const { return key == other.key && role == other.role; }
};

// One for each type.
namespace attribute {

Attribute flag(std::string_view key, double chance = 0.4, bool usual = false);
/// Without samples, it is drawn as an offset along the op's axis.
Attribute integer(std::string_view key, std::optional<Index> usual = {}, const List& samples = {});
/// It is negative, or infinite, only if a sample is.
Attribute number(std::string_view key, double usual, const std::vector<double>& samples);
/// The first is the usual one.
Attribute choice(std::string_view key, std::vector<std::string_view> choices);
Attribute list(std::string_view key, ListForm form);
/// One number for each of so many axes. Where a case leaves it out, each is the least.
Attribute for_each_of(Index axes, std::string_view key, Index least, Index most);

/// The attribute that usually has this role: `axes`, `axis`, `shape`, `at`, `k` and so on.
Attribute of(Role role);

}  // namespace attribute

}  // namespace tensorcheck
