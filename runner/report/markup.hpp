// What the pages and the XML files share.
#pragma once

#include <fmt/format.h>

#include <tensorcheck/listing.hpp>

namespace tensorcheck {

inline constexpr std::string_view page_head = R"(<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>tensorcheck report</title>
<style>
:root { color-scheme: light dark; --line: #8884; --soft: #8881; --bad: #d1242f; --good: #1a7f37; --mild: #9a6700; }
@media (prefers-color-scheme: dark) { :root { --bad: #ff7b72; --good: #56d364; --mild: #e3b341; } }
body { font: 15px/1.5 system-ui, sans-serif; max-width: 62rem; margin: 2rem auto; padding: 0 1rem; }
h1 { margin-bottom: 0; } h2 { margin-top: 2rem; border-bottom: 1px solid var(--line); } h3 { margin: 0 0 .5rem; }
pre, code, .grid td { font: 13px/1.5 ui-monospace, monospace; }
pre { background: var(--soft); padding: .5rem .8rem; border-radius: 6px; margin: .5rem 0; white-space: pre-wrap; overflow-wrap: anywhere; }
mark { background: #d1242f22; color: inherit; font-weight: 600; }
table { border-collapse: collapse; margin: .4rem 0; }
th, td { text-align: left; padding: .1rem 1.2rem .1rem 0; vertical-align: top; }
tr + tr > td { border-top: 1px solid var(--soft); }
article, details { border: 1px solid var(--line); border-radius: 8px; padding: .7rem 1rem; margin: .7rem 0; }
details article { border: 0; padding: .5rem 0 0; } summary { cursor: pointer; }
.grids { display: flex; flex-wrap: wrap; gap: 0 2.5rem; overflow-x: auto; }
.grid td { border: 1px solid var(--line); padding: .15rem .6rem; text-align: right; }
.grid th, caption, small, .quiet { opacity: .7; font-weight: normal; text-align: left; white-space: nowrap; }
.grid td.wrong { background: #d1242f22; color: var(--bad); font-weight: 600; outline: 1px solid var(--bad); }
.FAIL { color: var(--bad); font-weight: 600; } .pass { color: var(--good); } .known { color: var(--mild); }
.tags { columns: 14rem; margin: .5rem 0; } .tags span { float: right; }
</style></head><body>
)";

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

/// `content` is markup already; every text goes through `escaped` first.
inline std::string element(std::string_view tag, const std::string& content,
                           std::string_view css_class = "") {
  return fmt::format("<{0}{1}>{2}</{0}>", tag,
                     css_class.empty() ? "" : fmt::format(" class=\"{}\"", css_class), content);
}

}  // namespace tensorcheck
