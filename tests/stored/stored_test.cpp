// What users stored with a release opens whole, and means what it meant.

#include <fmt/format.h>

#include <tensorcheck/case.hpp>

#include "program/json/text.hpp"
#include "tests/sdk/package.hpp"

namespace tensorcheck {
namespace {

struct Release {
  std::string folder;
  std::string plant;  ///< The fault that its case shows.
  std::string blamed_line;
  std::string known_fault;
  std::string merged_summary;
};

class Stored : public ::testing::TestWithParam<Release> {
 protected:
  /// With the built command on the path, and the release's folder as `$stored`.
  Ending run(const std::string& script) {
    return workspace.run(fmt::format("PATH='{}/bin':\"$PATH\"\nstored='{}'\n{}", build_folder,
                                     stored.string(), script));
  }

  Ending replay(std::string_view options = "") {
    return run(
        fmt::format("TENSORCHECK_PLANT={} tensorcheck replay \"$stored/case.json\" --backend "
                    "exec:planted-worker {}",
                    GetParam().plant, options));
  }

  Workspace workspace;
  std::filesystem::path stored = TENSORCHECK_SOURCE "/tests/stored/" + GetParam().folder;
};

TEST_P(Stored, ACaseIsWrittenBackAsItWasAndStillFails) {
  const std::string text = read_file(stored / "case.json");
  EXPECT_EQ(format_case(parse_case(text)), text);
  EXPECT_TRUE(ended(replay(), 1, GetParam().blamed_line));
}

TEST_P(Stored, AKnownFaultStillMatches) {
  EXPECT_TRUE(ended(replay("--known-faults \"$stored/known-faults.json\""), 0,
                    "case.json: " + GetParam().known_fault));
}

TEST_P(Stored, ShardsMergeAsTheyDid) {
  ASSERT_TRUE(ended(run("tensorcheck merge \"$stored\"/shard-? --out merged"), 0,
                    GetParam().merged_summary));
  const Json then = parse_json(read_file(stored / "merged-report.json")).flatten();
  const Json now = parse_json(read_file(workspace / "merged/report.json")).flatten();
  for (const auto& [path, value] : then.items()) EXPECT_EQ(now.value(path, Json()), value) << path;
}

INSTANTIATE_TEST_SUITE_P(
    Releases, Stored,
    ::testing::Values(Release{"release_1", "max-starts-at-zero", "> b = max(a)", "max-value",
                              "3 known faults: 400 cases"},
                      Release{"release_2", "var-by-squares", "> b = var(a)", "var-value-float32",
                              "6 known faults: 400 cases"}),
    [](const auto& each) { return each.param.folder; });

}  // namespace
}  // namespace tensorcheck
