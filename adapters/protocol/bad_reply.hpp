#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <memory>

#include <tensorcheck/error.hpp>
#include <tensorcheck/listing.hpp>

namespace tensorcheck {

/// An adapter has broken the protocol in its reply to this case.
class BadReply : public InputError {
 public:
  BadReply(std::string_view cause, const Case& asked)
      : InputError(with_listing(cause, asked)), content(std::make_shared<const Case>(asked)) {}

  std::shared_ptr<const Case> content;

 private:
  static std::string with_listing(std::string_view cause, const Case& asked) {
    constexpr std::size_t most_lines = 20;
    std::vector<std::string> lines = listing(asked);
    lines.resize(std::min(lines.size(), most_lines));
    return fmt::format("{}\nThe case was:\n    {}", cause, fmt::join(lines, "\n    "));
  }
};

}  // namespace tensorcheck
