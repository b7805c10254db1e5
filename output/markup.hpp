// HTML and XML, built from the inside out.
#pragma once

#include <string>
#include <utility>
#include <vector>

namespace tensorcheck {

/// A piece of HTML or XML. A string that becomes one is escaped, so a user's text stays text.
class Markup {
 public:
  using Attributes = std::vector<std::pair<std::string_view, std::string>>;

  Markup() = default;
  Markup(std::string_view text);
  Markup(const std::string& text) : Markup(std::string_view(text)) {}
  Markup(const char* text) : Markup(std::string_view(text)) {}

  Markup& operator+=(const Markup& more) {
    source_ += more.source_;
    return *this;
  }
  friend Markup operator+(Markup first, const Markup& second) { return first += second; }
  friend Markup element(std::string_view tag, const Markup& content, const Attributes& attributes);

  [[nodiscard]] bool empty() const { return source_.empty(); }
  [[nodiscard]] const std::string& source() const { return source_; }

 private:
  std::string source_;
};

Markup element(std::string_view tag, const Markup& content,
               const Markup::Attributes& attributes = {});

/// An element with a class of the page's style sheet. An empty class is left out.
Markup styled(std::string_view tag, std::string_view css_class, const Markup& content);

/// Content that a click on its title shows or hides.
Markup folded(const Markup& title, const Markup& content, bool is_open = false);

/// Empty if there are no lines.
Markup bullet_list(const std::vector<std::string>& lines);

/// A self-contained page with no script: the title, the verdict in green or red, and the body.
std::string html_page(std::string_view title, std::string_view verdict, bool is_good,
                      const Markup& body);

}  // namespace tensorcheck
