#pragma once

#include <optional>

#include <tensorcheck/error.hpp>
#include <tensorcheck/expression.hpp>
#include <tensorcheck/op.hpp>
#include <tensorcheck/shape.hpp>

#include "program/json/text.hpp"

namespace tensorcheck {

/// A JSON value that knows its place, so that every complaint about it can say where it is.
class Field {
 public:
  explicit Field(const Json& json, std::string path = "") : json_(&json), path_(std::move(path)) {}

  [[nodiscard]] const Json& json() const { return *json_; }
  [[noreturn]] void fail(std::string_view cause) const;

  /// Calls `read`, and puts this place before the message of an InputError from it.
  template <class Read>
  auto locate(Read read) const {  // NOLINT(modernize-use-nodiscard): `read` may return nothing.
    try {
      return read();
    } catch (const InputError& error) {
      fail(error.what());
    }
  }

  // Objects. A key whose value is null counts as absent.
  void allow_keys(const std::vector<std::string_view>& keys) const;
  [[nodiscard]] Field operator[](std::string_view key) const;
  [[nodiscard]] std::optional<Field> find(std::string_view key) const;
  [[nodiscard]] std::vector<std::pair<std::string, Field>> entries() const;

  [[nodiscard]] std::vector<Field> items() const;
  [[nodiscard]] std::string text() const;
  [[nodiscard]] std::string spelling() const;  ///< A string's text, or else the JSON.
  [[nodiscard]] Expression expression() const;
  [[nodiscard]] bool boolean() const;
  [[nodiscard]] Index integer() const;  ///< `2.0` is one too.
  [[nodiscard]] Real number() const;    ///< As are `"nan"`, `"inf"`, `"-inf"`, `true` and `false`.
  [[nodiscard]] std::vector<Index> integers() const;
  [[nodiscard]] DType dtype() const;
  [[nodiscard]] Op op() const;
  [[nodiscard]] OpSet ops() const;

  /// The numbers of a flat or nested list, or a bare one, and the extents of the nesting.
  [[nodiscard]] std::pair<std::vector<Real>, Shape> nested_numbers() const;

  template <NamedEnum E>
  [[nodiscard]] E choice(std::string_view what) const {
    const std::string name = text();
    return locate([&] { return parse_name<E>(what, name); });
  }

  template <NamedEnum E>
  [[nodiscard]] EnumSet<E> choices(std::string_view what) const {
    EnumSet<E> set;
    for (const Field& item : items()) set.insert(item.choice<E>(what));
    return set;
  }

  // Each leaves `value` as it is when the key is absent.
  void read(std::string_view key, std::string& value) const;
  void read(std::string_view key, bool& value) const;
  void read(std::string_view key, Index& value) const;
  void read(std::string_view key, double& value) const;
  void read(std::string_view key, DType& value) const;

  template <NamedEnum E>
  void read(std::string_view key, E& value) const {
    if (const auto field = find(key)) value = field->choice<E>(key);
  }

  /// Checks the `format` key of a file of the kind `what`.
  void check_format(std::string_view what, int newest) const;

 private:
  void expect(bool condition, std::string_view wanted) const;
  [[nodiscard]] Field child(const Json& json, std::string_view key) const;

  const Json* json_;
  std::string path_;
};

/// The value of a number in any of the spellings of `Field::number`.
std::optional<Real> number_in(const Json& json);

}  // namespace tensorcheck
