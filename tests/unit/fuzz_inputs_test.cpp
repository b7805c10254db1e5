// The fuzzers' starting points, and every input on which one of them has failed.

#include <gtest/gtest.h>

#include <tensorcheck/files.hpp>

#include "tests/fuzz/targets.hpp"

namespace tensorcheck {
namespace {

void expect_all_handled(const std::string& folder, void (*target)(std::string_view)) {
  int count = 0;
  for (const auto& entry :
       std::filesystem::directory_iterator(TENSORCHECK_SOURCE "/tests/fuzz/inputs/" + folder)) {
    EXPECT_NO_THROW(target(read_file(entry.path()))) << entry.path();
    ++count;
  }
  EXPECT_GT(count, 0);
}

TEST(FuzzInputs, CaseReader) { expect_all_handled("case_reader", fuzz::case_reader); }
TEST(FuzzInputs, ReplyDecoder) { expect_all_handled("reply_decoder", fuzz::reply_decoder); }

}  // namespace
}  // namespace tensorcheck
