#include "runner/report/issue.hpp"

#include <gtest/gtest.h>

namespace tensorcheck {
namespace {

TEST(IssueText, KeepsWhatALibrarySaysInsideItsQuotation) {
  const std::string text =
      issue_text({.fault = {.rule = "X1: it runs", .message = "```\n<b>"}, .library = "a`b\n# c"});
  EXPECT_NE(text.find("\n````text\n```\n<b>\n````\n"), std::string::npos) << text;
  EXPECT_NE(text.find("`` a`b"), std::string::npos) << text;
  EXPECT_EQ(text.find("\n# c"), std::string::npos) << text;
}

}  // namespace
}  // namespace tensorcheck
