// Text for a terminal. Whatever comes from a user or a backend is made printable first.
#pragma once

#include <fmt/ranges.h>

#include <cstdio>

#include <tensorcheck/listing.hpp>

namespace tensorcheck {

/// Makes text from users and backends safe to print, and colours it if it may.
class Style {
 public:
  /// With colour only on a terminal, and not under NO_COLOR.
  static Style of(std::FILE* stream);

  [[nodiscard]] std::string bold(std::string_view text) const { return painted("1", text); }
  [[nodiscard]] std::string faint(std::string_view text) const { return painted("2", text); }
  [[nodiscard]] std::string bad(std::string_view text) const { return painted("1;31", text); }
  [[nodiscard]] std::string good(std::string_view text) const { return painted("32", text); }
  [[nodiscard]] std::string mild(std::string_view text) const { return painted("33", text); }

 private:
  [[nodiscard]] std::string painted(std::string_view code, std::string_view text) const;
  bool colour_ = false;
};

/// The text as one printable line.
std::string one_line(std::string_view text);

/// The lines of a paragraph, each with this indent.
std::vector<std::string> wrapped(std::string_view text, const std::string& indent);

/// `a, b, c`
std::string listed(const std::ranges::range auto& items, std::string_view separator = ", ") {
  return fmt::format("{}", fmt::join(items, separator));
}

/// `1 case`, `2 cases`
std::string counted(Index count, std::string_view noun);

/// `12,345`
std::string with_commas(Index number);

/// The words as a command that a shell splits into the same words again.
std::string shell_command(const std::vector<std::string>& words);

/// Whether the stream is a terminal that takes colours and cursor movements.
bool is_live_terminal(std::FILE* stream);

/// An environment variable. Empty if it is not set.
std::string environment_value(const char* name);

}  // namespace tensorcheck
