#include "program/json/text.hpp"

#include <fmt/format.h>

#include <set>
#include <utility>

#include "program/error.hpp"
#include "program/limits.hpp"

namespace tensorcheck {
namespace {

void append_utf8(std::string& text, char32_t code) {
  constexpr std::array<char32_t, 3> starts{0x80, 0x800, 0x10000};
  constexpr std::array<unsigned, 4> marks{0x00, 0xc0, 0xe0, 0xf0};
  const auto more = static_cast<unsigned>(std::ranges::upper_bound(starts, code) - starts.begin());
  text += static_cast<char>(marks[more] | (code >> (6 * more)));
  for (unsigned i = more; i-- > 0;) text += static_cast<char>(0x80U | ((code >> (6 * i)) & 0x3fU));
}

std::string from_utf16(std::string_view bytes, bool big_endian) {
  if (bytes.size() % 2 != 0) throw InputError("the text looks like UTF-16, and is cut short");
  const auto unit = [&](std::size_t at) -> char32_t {
    const auto high = static_cast<unsigned char>(bytes[at + (big_endian ? 0 : 1)]);
    return (high * 256U) + static_cast<unsigned char>(bytes[at + (big_endian ? 1 : 0)]);
  };
  std::string text;
  for (std::size_t at = 0; at < bytes.size(); at += 2) {
    char32_t code = unit(at);
    if (code >= 0xd800 && code < 0xdc00 && at + 2 < bytes.size()) {
      at += 2;
      code = 0x10000 + ((code & 0x3ffU) << 10U) + (unit(at) & 0x3ffU);
    }
    append_utf8(text, code);
  }
  return text;
}

std::string as_utf8(std::string_view bytes) {
  if (bytes.size() < 2) return std::string(bytes);
  if (bytes.starts_with("\xff\xfe") || bytes[1] == '\0') return from_utf16(bytes, false);
  if (bytes.starts_with("\xfe\xff") || bytes[0] == '\0') return from_utf16(bytes, true);
  return std::string(bytes);
}

/// Rewrites lenient JSON as strict JSON with the same lines, and checks what the parser does not.
class Normaliser {
 public:
  explicit Normaliser(std::string_view text) : rest_(text) { strict_.reserve(text.size()); }

  std::string run() && {
    while (!rest_.empty()) next();
    return std::move(strict_);
  }

 private:
  void next() {
    const char letter = rest_.front();
    if (letter == '"') {
      copy_string();
    } else if (rest_.starts_with("//") || letter == '#') {
      blank_out(std::min(rest_.find('\n'), rest_.size()));
    } else if (rest_.starts_with("/*")) {
      const std::size_t end = rest_.find("*/", 2);
      if (end == std::string_view::npos) fail("a comment is never closed");
      blank_out(end + 2);
    } else if (!respell()) {
      follow_structure(letter);
      copy(1);
    }
  }

  bool respell() {
    constexpr std::array<std::pair<std::string_view, std::string_view>, 3> words{
        {{"NaN", R"("nan")"}, {"Infinity", R"("inf")"}, {"-Infinity", R"("-inf")"}}};
    const auto word = std::ranges::find_if(
        words, [&](const auto& each) { return rest_.starts_with(each.first); });
    if (word == words.end()) return false;
    strict_ += word->second;
    rest_.remove_prefix(word->first.size());
    return true;
  }

  void follow_structure(char letter) {
    if (letter == '\0') fail("the text holds a NUL byte");
    if (letter == '{' || letter == '[') {
      if (std::ssize(keys_) == limits::nesting) {
        fail(fmt::format("nesting is past the limit of {}", limits::nesting));
      }
      keys_.emplace_back();
    } else if ((letter == '}' || letter == ']') && !keys_.empty()) {
      keys_.pop_back();
      const std::size_t last = strict_.find_last_not_of(" \t\r\n");
      if (strict_[last] == ',') strict_[last] = ' ';
    } else if (letter == ':' && !keys_.empty()) {
      if (!keys_.back().insert(last_string_).second) {
        fail(fmt::format("the key {} is given twice", last_string_.substr(0, 80)));
      }
      if (std::ssize(keys_.back()) > limits::inputs + limits::steps)
        fail("an object has too many keys");
    }
  }

  void copy_string() {
    std::size_t end = 1;
    while (end < rest_.size() && rest_[end] != '"') end += rest_[end] == '\\' ? 2 : 1;
    last_string_ = rest_.substr(0, end + 1);
    copy(last_string_.size());
  }

  void copy(std::size_t count) {
    strict_ += rest_.substr(0, count);
    rest_.remove_prefix(count);
  }

  void blank_out(std::size_t count) {
    for (const char letter : rest_.substr(0, count)) strict_ += letter == '\n' ? '\n' : ' ';
    rest_.remove_prefix(count);
  }

  [[noreturn]] void fail(std::string_view cause) const {
    throw InputError(fmt::format("line {}: {}", 1 + std::ranges::count(strict_, '\n'), cause));
  }

  std::string_view rest_;
  std::string strict_;
  std::string_view last_string_;
  std::vector<std::set<std::string_view>> keys_;  ///< One set for each open bracket.
};

bool holds_object(const Json& json) {
  return json.is_structured() && std::ranges::any_of(json, [](const Json& child) {
           return child.is_object() || holds_object(child);
         });
}

void write(const Json& json, std::string& text, int indent, bool on_one_line);

void write_children(const Json& json, std::string& text, int indent, bool on_one_line) {
  const std::string gap = on_one_line ? "" : "\n" + std::string(indent + 2, ' ');
  bool first = true;
  for (const auto& child : json.items()) {
    if (!std::exchange(first, false)) text += on_one_line ? ", " : ",";
    text += gap;
    if (json.is_object()) text += compact_json(child.key()) + ": ";
    write(child.value(), text, indent + 2, on_one_line);
  }
  if (!on_one_line) text += "\n" + std::string(indent, ' ');
}

/// A record of short fields, such as a step or an input with all its values.
bool is_record(const Json& json) {
  return std::ranges::all_of(json, [&](const Json& child) {
    if (child.is_string())
      return json.is_array() ? child.get_ref<const std::string&>().size() < 24
                             : child.get_ref<const std::string&>().size() < 40;
    if (child.is_object()) return json.is_object() && std::ranges::all_of(child, &Json::is_string);
    return !holds_object(child);
  });
}

void write(const Json& json, std::string& text, int indent, bool on_one_line) {
  if (!json.is_structured() || json.empty()) {
    text += compact_json(json);
    return;
  }
  text += json.is_object() ? '{' : '[';
  write_children(json, text, indent, on_one_line || (indent > 0 && is_record(json)));
  text += json.is_object() ? '}' : ']';
}

}  // namespace

Json parse_json(std::string_view bytes) {
  const std::string text = as_utf8(bytes);
  const std::string strict = Normaliser(text).run();
  if (strict.find_first_not_of(" \t\r\n") == std::string::npos)
    throw InputError("the text is empty");
  try {
    return Json::parse(strict);
  } catch (const Json::exception& error) {
    std::string_view cause = error.what();
    cause.remove_prefix(cause.find("] ") + 2);
    throw InputError(fmt::format("not valid JSON: {}", cause.substr(0, 300)));
  }
}

std::string pretty_json(const Json& json) {
  std::string text;
  write(json, text, 0, false);
  return text + '\n';
}

std::string compact_json(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace tensorcheck
