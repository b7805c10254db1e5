#include "properties/blame/messages.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <iterator>
#include <sstream>

namespace tensorcheck {
namespace {

constexpr std::size_t most_read = 1000;
constexpr std::size_t longest_piece = 200;
constexpr std::string_view digits = "0123456789";

/// How libraries spell dtypes and values without a digit.
constexpr auto words_for_operands =
    name_list("bool", "boolean", "byte", "char", "short", "int", "long", "signed", "unsigned",
              "half", "float", "double", "true", "false", "nan", "inf", "none");

/// A number after one of these names the cause. Any other is most likely a size.
constexpr auto words_before_codes = name_list("error", "errno", "code", "status");

/// A byte past ASCII is part of a letter.
bool is_part_of_word(unsigned char byte) {
  return std::isalnum(byte) != 0 || byte == '_' || byte >= 0x80;
}

std::vector<std::string> words_in(std::string_view message) {
  std::string text;
  for (const unsigned char byte : message)
    text += is_part_of_word(byte) ? static_cast<char>(std::tolower(byte)) : ' ';
  std::istringstream stream(text);
  return {std::istream_iterator<std::string>(stream), {}};
}

bool ends_with_code(const std::vector<std::string>& words, std::size_t count) {
  return count > 1 && std::ranges::count(words_before_codes, words[count - 2]) > 0;
}

}  // namespace

std::string gist_of_message(std::string_view message, Mismatch kind, std::string_view op) {
  if (kind != Mismatch::refusal) return lasting_message(message, kind);
  const std::vector<std::string> words = words_in(message.substr(0, most_read));
  std::vector<std::string_view> gist;
  for (std::size_t count = 0; const std::string& word : words) {
    const bool is_code = ends_with_code(words, ++count);
    const bool varies =
        word.find_first_of(digits) != std::string::npos
            ? !is_code
            : word.size() == 1 || word == op || std::ranges::count(words_for_operands, word) > 0;
    if (!varies && std::ranges::count(gist, word) == 0) gist.emplace_back(word);
  }
  return fmt::format("{}", fmt::join(gist, " "));
}

std::string lasting_message(std::string_view message, Mismatch kind) {
  if (kind == Mismatch::crash) return std::string(message.substr(0, message.find('\n')));
  if (kind != Mismatch::refusal) return "";
  // A traceback ends with its cause.
  const std::string_view line = message.substr(message.rfind('\n') + 1, longest_piece);
  const auto cuts = [&](std::size_t at) {
    if (digits.find(line[at]) == std::string_view::npos)
      return std::string_view("([{<>}])").find(line[at]) != std::string_view::npos;
    const std::vector<std::string> words = words_in(line.substr(0, at + 1));
    return !ends_with_code(words, words.size());
  };
  std::string_view longest;
  for (std::size_t begin = 0, end = 0; end <= line.size(); ++end) {
    if (end < line.size() && !cuts(end)) continue;
    if (end - begin > longest.size()) longest = line.substr(begin, end - begin);
    begin = end + 1;
  }
  return std::string(longest);
}

}  // namespace tensorcheck
