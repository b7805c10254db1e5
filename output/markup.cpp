#include "output/markup.hpp"

#include "output/text.hpp"

namespace tensorcheck {
namespace {

constexpr std::string_view page_head = R"(<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>tensorcheck report</title>
<style>
:root { color-scheme: light dark; --line: #8884; --soft: #8881; --bad: #d1242f; --good: #1a7f37; --mild: #9a6700; }
@media (prefers-color-scheme: dark) { :root { --bad: #ff7b72; --good: #56d364; --mild: #e3b341; } }
body { font: 15px/1.5 system-ui, sans-serif; max-width: 62rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: break-word; }
h1 { margin: 0; font-size: 1rem; opacity: .7; } .verdict { font-size: 1.25rem; font-weight: 600; margin: .2rem 0 .4rem; }
h2 { font-size: 1.15rem; margin-top: 2rem; border-bottom: 1px solid var(--line); } h3 { margin: 0 0 .5rem; }
pre, code, .grid td { font: 13px/1.5 ui-monospace, monospace; }
pre { background: var(--soft); padding: .5rem .8rem; border-radius: 6px; margin: .5rem 0; white-space: pre-wrap; overflow-wrap: anywhere; }
mark { background: #d1242f22; color: inherit; font-weight: 600; }
table { border-collapse: collapse; margin: .4rem 0; }
th, td { text-align: left; padding: .1rem 1.2rem .1rem 0; vertical-align: top; }
tr + tr > td { border-top: 1px solid var(--soft); }
article, details { border: 1px solid var(--line); border-radius: 8px; padding: .4rem .8rem; margin: .4rem 0; }
summary { cursor: pointer; } .wide { overflow-x: auto; }
.matrix { width: 100%; } .matrix td + td, .matrix th + th { padding: .1rem 0; width: 1.2rem; text-align: center; }
.matrix th { vertical-align: bottom; } .matrix th span { writing-mode: vertical-rl; rotate: 180deg; line-height: 1.2; }
.grids { display: flex; flex-wrap: wrap; gap: 0 2.5rem; overflow-x: auto; }
.grid td { border: 1px solid var(--line); padding: .15rem .6rem; text-align: right; }
.grid th, caption, small, .quiet { opacity: .7; font-weight: normal; text-align: left; } .grid { white-space: nowrap; }
.grid td.wrong { background: #d1242f22; color: var(--bad); font-weight: 600; outline: 1px solid var(--bad); }
.FAIL { color: var(--bad); font-weight: 600; } .pass { color: var(--good); } .known { color: var(--mild); }
.tags { columns: 14rem; margin: .5rem 0; } .tags span { float: right; }
</style></head><body>
)";

}  // namespace

Markup::Markup(std::string_view text) {
  for (const char letter : printable(text)) {
    switch (letter) {
      case '&': source_ += "&amp;"; break;
      case '<': source_ += "&lt;"; break;
      case '>': source_ += "&gt;"; break;
      case '"': source_ += "&quot;"; break;
      case '\'': source_ += "&#39;"; break;
      default: source_ += letter;
    }
  }
}

Markup element(std::string_view tag, const Markup& content, const Markup::Attributes& attributes) {
  Markup whole;
  whole.source_ = fmt::format("<{}", tag);
  for (const auto& [name, value] : attributes)
    whole.source_ += fmt::format(R"( {}="{}")", name, Markup(value).source_);
  whole.source_ += fmt::format(">{}</{}>", content.source_, tag);
  return whole;
}

Markup styled(std::string_view tag, std::string_view css_class, const Markup& content) {
  return css_class.empty() ? element(tag, content)
                           : element(tag, content, {{"class", std::string(css_class)}});
}

Markup folded(const Markup& title, const Markup& content, bool is_open) {
  return element("details", element("summary", title) + content,
                 is_open ? Markup::Attributes{{"open", ""}} : Markup::Attributes{}) +
         "\n";
}

Markup bullet_list(const std::vector<std::string>& lines) {
  Markup items;
  for (const std::string& line : lines) items += element("li", line);
  return lines.empty() ? Markup() : element("ul", items);
}

std::string html_page(std::string_view title, std::string_view verdict, bool is_good,
                      const Markup& body) {
  const Markup all =
      element("h1", title) + styled("p", is_good ? "verdict pass" : "verdict FAIL", verdict) + body;
  return fmt::format("{}{}</body></html>\n", page_head, all.source());
}

}  // namespace tensorcheck
