#pragma once

#include <tensorcheck/listing.hpp>

namespace tensorcheck {

/// The text as the content of an XML or HTML element, or of a quoted attribute.
inline std::string escaped(std::string_view text) {
  std::string result;
  for (const char letter : printable(text)) {
    switch (letter) {
      case '&': result += "&amp;"; break;
      case '<': result += "&lt;"; break;
      case '>': result += "&gt;"; break;
      case '"': result += "&quot;"; break;
      case '\'': result += "&#39;"; break;
      default: result += letter;
    }
  }
  return result;
}

}  // namespace tensorcheck
