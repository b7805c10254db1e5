// JSON text: read as people and their tools save it, written for people to read.
#pragma once

#include <nlohmann/json.hpp>
#include <string>

namespace tensorcheck {

using Json = nlohmann::ordered_json;

/// Accepts a BOM, UTF-16, comments, trailing commas and Python's `NaN` and `Infinity`. Throws an
/// InputError with the line of a mistake, of a repeated key, or of nesting past the limit.
Json parse_json(std::string_view bytes);

/// The same with no limit on the keys of an object, which then lose their order.
Json parse_json_unordered(std::string_view bytes);

/// The text of a JSON file, which may have been saved as UTF-16.
std::string as_utf8(std::string_view bytes);

/// Of the string, or the comment, with which the text starts. It is longer than the text if it is
/// never closed. A text that starts with no comment gives 0.
std::size_t string_length(std::string_view text);
std::size_t comment_length(std::string_view text);

/// Indented, with whatever is short or holds no object on one line.
std::string pretty_json(const Json& json);

/// On one line. Invalid UTF-8 is replaced.
std::string compact_json(const Json& json);

}  // namespace tensorcheck
