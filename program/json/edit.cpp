#include "program/json/edit.hpp"

#include <optional>

namespace tensorcheck {
namespace {

constexpr std::string_view blanks = " \t\r\n";

/// Where a value stands in the text.
struct Span {
  std::size_t begin = 0;
  std::size_t end = 0;
};

class Document {
 public:
  explicit Document(std::string_view bytes) : text_(as_utf8(bytes)) {}

  std::string with(const Json::json_pointer& place, const Json& value) && {
    const std::string indent = indent_of(place);
    if (const auto old = find(place)) {
      return text_.replace(old->begin, old->end - old->begin, lines_of(value, indent));
    }
    const Span above = find(place.parent_pointer()).value_or(Span());
    const std::vector<std::pair<std::string, Span>> others = members(above.begin);
    // After the comments on the last member.
    const std::size_t at = text_.find_last_not_of(blanks, above.end - 2) + 1;
    const std::string key = text_[above.begin] == '{' ? compact_json(place.back()) + ": " : "";
    const std::string closing =
        text_.find('\n', at) >= above.end ? newline_ + indent.substr(2) : "";
    text_.insert(at, newline_ + indent + key + lines_of(value, indent) + closing);
    if (!others.empty() && text_[next_token(others.back().second.end)] != ',')
      text_.insert(others.back().second.end, ",");
    return std::move(text_);
  }

 private:
  static std::string indent_of(const Json::json_pointer& place) {
    return place.empty() ? "" : indent_of(place.parent_pointer()) + "  ";
  }

  [[nodiscard]] std::string lines_of(const Json& value, const std::string& indent) const {
    std::string pretty = pretty_json(value), lines;
    pretty.pop_back();
    for (const char letter : pretty)
      lines += letter == '\n' ? newline_ + indent : std::string(1, letter);
    return lines;
  }

  [[nodiscard]] std::string_view rest(std::size_t at) const {
    return std::string_view(text_).substr(at);
  }

  [[nodiscard]] std::size_t next_token(std::size_t at) const {
    at = text_.find_first_not_of(blanks, at);
    while (const std::size_t comment = comment_length(rest(at)))
      at = text_.find_first_not_of(blanks, at + comment);
    return at;
  }

  [[nodiscard]] Span value_at(std::size_t begin) const {
    std::size_t at = begin;
    for (int depth = 0;; at = next_token(at)) {
      const char letter = text_[at];
      if (letter == '"') {
        at += string_length(rest(at));
      } else if (std::string_view("{[]},:").find(letter) != std::string_view::npos) {
        depth += letter == '{' || letter == '[' ? 1 : 0;
        depth -= letter == '}' || letter == ']' ? 1 : 0;
        ++at;
      } else {
        at = text_.find_first_of(" \t\r\n,]}/#", at);
      }
      if (depth == 0) return {begin, at};
    }
  }

  /// Those of the object or list that opens here, each with its key or position.
  [[nodiscard]] std::vector<std::pair<std::string, Span>> members(std::size_t open) const {
    std::vector<std::pair<std::string, Span>> found;
    for (std::size_t at = next_token(open + 1); text_[at] != '}' && text_[at] != ']';) {
      std::string key = std::to_string(found.size());
      if (text_[open] == '{') {
        const std::size_t length = string_length(rest(at));
        key = Json::parse(text_.substr(at, length));
        at = next_token(next_token(at + length) + 1);
      }
      at = next_token(found.emplace_back(key, value_at(at)).second.end);
      if (text_[at] == ',') at = next_token(at + 1);
    }
    return found;
  }

  [[nodiscard]] std::optional<Span> find(const Json::json_pointer& place) const {
    constexpr std::string_view bom = "\xef\xbb\xbf";
    if (place.empty()) return value_at(next_token(text_.starts_with(bom) ? bom.size() : 0));
    for (const auto& [key, span] : members(find(place.parent_pointer()).value_or(Span()).begin)) {
      if (key == place.back()) return span;
    }
    return std::nullopt;
  }

  std::string text_;
  std::string newline_ = text_.find("\r\n") == std::string::npos ? "\n" : "\r\n";
};

}  // namespace

std::string with_value(std::string_view bytes, const Json::json_pointer& place, const Json& value) {
  return Document(bytes).with(place, value);
}

}  // namespace tensorcheck
