#include "program/json/text.hpp"

#include <fmt/format.h>
#include <iconv.h>

#include <set>
#include <utility>

#include <tensorcheck/error.hpp>
#include <tensorcheck/limits.hpp>

namespace tensorcheck {
namespace {

std::string converted(std::string bytes, const char* encoding) {
  std::string text(2 * bytes.size(), '\0');
  char* from = bytes.data();
  char* to = text.data();
  std::size_t unread = bytes.size();
  std::size_t room = text.size();
  iconv_t converter = iconv_open("UTF-8", encoding);
  iconv(converter, &from, &unread, &to, &room);
  iconv_close(converter);
  if (unread > 0) {
    throw InputError(
        fmt::format("the text looks like UTF-16, and is cut short or damaged at byte {}",
                    bytes.size() - unread));
  }
  text.resize(text.size() - room);
  return text;
}

/// Rewrites lenient JSON as strict JSON with the same lines, and checks what the parser does not.
class Normaliser {
 public:
  Normaliser(std::string_view text, std::size_t most_keys) : rest_(text), most_keys_(most_keys) {
    strict_.reserve(text.size());
  }

  std::string run() && {
    while (!rest_.empty()) next();
    return std::move(strict_);
  }

 private:
  void next() {
    const char letter = rest_.front();
    if (letter == '"') {
      last_string_ = rest_.substr(0, string_length(rest_));
      copy(last_string_.size());
    } else if (const std::size_t length = comment_length(rest_); length > 0) {
      if (length > rest_.size()) fail("a comment is never closed");
      blank_out(length);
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
      if (keys_.back().size() > most_keys_) fail("an object has too many keys");
    }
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
  std::size_t most_keys_;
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

template <class Parsed>
Json parsed_as(std::string_view bytes, std::size_t most_keys) {
  const std::string text = as_utf8(bytes);
  const std::string strict = Normaliser(text, most_keys).run();
  if (strict.find_first_not_of(" \t\r\n") == std::string::npos)
    throw InputError("the text is empty");
  try {
    return Json(Parsed::parse(strict));
  } catch (const Json::exception& error) {
    std::string_view cause = error.what();
    cause.remove_prefix(cause.find("] ") + 2);
    throw InputError(fmt::format("not valid JSON: {}", cause.substr(0, 300)));
  }
}

}  // namespace

// JSON starts with an ASCII character, so its first two bytes tell UTF-16 even without a BOM.
std::string as_utf8(std::string_view bytes) {
  std::string text(bytes);
  if (text.size() < 2) return text;
  if (text.starts_with("\xff\xfe") || text[1] == '\0')
    return converted(std::move(text), "UTF-16LE");
  if (text.starts_with("\xfe\xff") || text[0] == '\0')
    return converted(std::move(text), "UTF-16BE");
  return text;
}

std::size_t string_length(std::string_view text) {
  std::size_t end = 1;
  while (end < text.size() && text[end] != '"') end += text[end] == '\\' ? 2 : 1;
  return end + 1;
}

std::size_t comment_length(std::string_view text) {
  if (text.starts_with("//") || text.starts_with('#'))
    return std::min(text.find('\n'), text.size());
  return text.starts_with("/*") ? std::min(text.find("*/", 2), text.size()) + 2 : 0;
}

// To keep the order of an object's keys takes quadratic time.
Json parse_json(std::string_view bytes) {
  return parsed_as<Json>(bytes, limits::inputs + limits::steps);
}

Json parse_json_unordered(std::string_view bytes) {
  // A short text has few keys, so parsing it in order is faster than converting it afterwards.
  constexpr std::size_t short_text = 4096;
  return bytes.size() < short_text ? parsed_as<Json>(bytes, bytes.size())
                                   : parsed_as<nlohmann::json>(bytes, bytes.size());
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
