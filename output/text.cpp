#include "output/text.hpp"

#include <unistd.h>

#include <cstdlib>
#include <sstream>

namespace tensorcheck {
namespace {

constexpr std::size_t line_width = 92;

std::string shell_quoted(const std::string& word) {
  const auto plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("-_./:=+,@").find(letter) != std::string_view::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, plain)) return word;
  std::string quoted = "'";
  for (const char letter : word)
    quoted += letter == '\'' ? std::string("'\\''") : std::string(1, letter);
  return quoted + "'";
}

}  // namespace

Style Style::of(std::FILE* stream) {
  Style style;
  style.colour_ = is_live_terminal(stream) && environment_value("NO_COLOR").empty();
  return style;
}

std::string Style::painted(std::string_view code, std::string_view text) const {
  return colour_ ? fmt::format("\x1b[{}m{}\x1b[0m", code, printable(text)) : printable(text);
}

std::string one_line(std::string_view text) {
  std::string line = printable(text);
  std::ranges::replace(line, '\n', ' ');
  return line;
}

std::vector<std::string> wrapped(std::string_view text, const std::string& indent) {
  std::vector<std::string> lines;
  std::istringstream words{std::string(text)};
  for (std::string word; words >> word;) {
    if (lines.empty() || lines.back().size() + word.size() >= line_width) {
      lines.push_back(indent + word);
    } else {
      lines.back() += " " + word;
    }
  }
  return lines;
}

std::string counted(Index count, std::string_view noun) {
  return fmt::format("{} {}{}", with_commas(count), noun, count == 1 ? "" : "s");
}

std::string with_commas(Index number) { return fmt::format("{}", fmt::group_digits(number)); }

std::string shell_command(const std::vector<std::string>& words) {
  std::vector<std::string> quoted;
  std::ranges::transform(words, std::back_inserter(quoted), shell_quoted);
  return listed(quoted, " ");
}

bool is_live_terminal(std::FILE* stream) {
  return isatty(fileno(stream)) == 1 && environment_value("TERM") != "dumb";
}

std::string environment_value(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

}  // namespace tensorcheck
