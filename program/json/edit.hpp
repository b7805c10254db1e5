// Changes one value of a JSON file that a person has written, and leaves the rest of its text.
#pragma once

#include "program/json/text.hpp"

namespace tensorcheck {

/// The text with `value` at `place`: replacing what is there, or else at the end of the enclosing
/// object or list. Comments and layout stay. `parse_json` must accept the text, and all but the
/// last part of the place must exist.
std::string with_value(std::string_view bytes, const Json::json_pointer& place, const Json& value);

}  // namespace tensorcheck
