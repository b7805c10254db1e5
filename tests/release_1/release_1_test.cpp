// What users stored or wrote with release 1 works unchanged.

#include <fmt/format.h>

#include "adapters/protocol/binary.hpp"
#include "adapters/protocol/messages.hpp"
#include "program/json/text.hpp"
#include "properties/judge/judge.hpp"
#include "properties/judge/reference_backend.hpp"
#include "tests/sdk/package.hpp"

namespace tensorcheck {
namespace {

const std::filesystem::path pinned = TENSORCHECK_SOURCE "/tests/release_1";

class Release1 : public Package {
 protected:
  /// With the built command on the path, and this folder as `$pinned`.
  Ending run(const std::string& script) {
    return workspace.run(fmt::format("PATH='{}/bin':\"$PATH\"\npinned='{}'\n{}", build_folder,
                                     pinned.string(), script));
  }
};

constexpr std::string_view replay_stored_case =
    "TENSORCHECK_PLANT=max-starts-at-zero tensorcheck replay \"$pinned/stored/case.json\" "
    "--backend exec:planted-worker";

TEST_F(Release1, ACaseIsWrittenBackAsItWasAndStillFails) {
  const std::string text = read_file(pinned / "stored/case.json");
  EXPECT_EQ(format_case(parse_case(text)), text);
  EXPECT_TRUE(ended(run(std::string(replay_stored_case)), 1, "> b = max(a)"));
}

TEST_F(Release1, AKnownFaultStillMatches) {
  EXPECT_TRUE(ended(run(fmt::format("{} --known-faults \"$pinned/stored/known-faults.json\"",
                                    replay_stored_case)),
                    0, "case.json: max-value"));
}

TEST_F(Release1, ShardsMergeAsTheyDid) {
  ASSERT_TRUE(ended(run("tensorcheck merge \"$pinned\"/stored/shard-? --out merged"), 0,
                    "3 known faults: 400 cases"));
  const Json then = parse_json(read_file(pinned / "stored/merged-report.json")).flatten();
  const Json now = parse_json(read_file(workspace / "merged/report.json")).flatten();
  for (const auto& [path, value] : then.items()) EXPECT_EQ(now.value(path, Json()), value) << path;
}

TEST_F(Release1, BinaryMessagesKeepTheirBytes) {
  ReferenceBackend backend;
  for (const std::string name : {"every-op", "refusal"}) {
    const std::string stem = pinned / "stored/binary-1" / name;
    const Case content = read_case(stem + ".json").content;
    const std::string request = read_file(stem + ".request");
    const std::string reply = read_file(stem + ".reply");
    EXPECT_EQ(protocol::encode_run(content, true), request);
    EXPECT_EQ(format_case({protocol::program_from_binary(request)}), format_case({content}));
    const Observation observed = protocol::decode_observation(content, reply);
    EXPECT_EQ(protocol::to_binary(observed), reply);
    const Trial trial = trial_as_is(content, backend.declaration());
    EXPECT_FALSE(judge(trial, observed, backend.declaration()).difference);
  }
}

TEST_F(Release1, AWorkerOfProtocol1GetsOnlyWhatItDeclared) {
  EXPECT_TRUE(ended(run("tensorcheck run --seed 1 --cases 30 "
                        "--backend \"exec:python3 '$pinned/worker.py'\""),
                    0, "Conforms"));
}

TEST_F(Release1, ItsProjectsBuildAndBehaveAsTheyDid) {
  ASSERT_NO_FATAL_FAILURE(install());
  const Ending built =
      as_user(fmt::format("cmake -S '{}/projects' -B build\ncmake --build build\n"
                          "ctest --test-dir build",
                          pinned.string()));
  ASSERT_TRUE(ended(built, 0, "100% tests passed"));
  EXPECT_TRUE(ended(as_user("build/claims"), 0, "48 48 48 48 48 42 "));
  EXPECT_TRUE(ended(as_user("build/reference/accumulate"), 0, "right:       2.33333 +- "));
  EXPECT_TRUE(ended(as_user("build/tiny/tiny-suites"), 1, " = float32[2, 1] {"));
  EXPECT_TRUE(ended(as_user("tensorcheck run --seed 1 --cases 20 --backend exec:build/plain-loop"),
                    0, "Conforms"));
}

TEST_F(Release1, AWorkerBuiltFromItsSourcesRuns) {
  if (run("git -C \"$pinned\" cat-file -e 27e9d53").status != 0)
    GTEST_SKIP() << "this checkout lacks the history";
  const Ending built =
      run(fmt::format("{}\nmkdir old\ngit -C \"$pinned/../..\" archive 27e9d53 | tar -x -C old\n"
                      "cat > CMakeLists.txt <<'END'\n"
                      "cmake_minimum_required(VERSION 3.25)\nproject(worker CXX)\n"
                      "set(TENSORCHECK_RUNNER OFF)\nadd_subdirectory(old EXCLUDE_FROM_ALL)\n"
                      "add_executable(worker old/examples/tiny/main.cpp)\n"
                      "target_link_libraries(worker tensorcheck::adapter)\nEND\n"
                      "cmake -G Ninja -B build\ncmake --build build",
                      builder_setting));
  ASSERT_EQ(built.status, 0) << built.output;
  EXPECT_TRUE(ended(run("tensorcheck doctor --backend exec:build/worker"), 0, "is sound"));
  // It has a bug in broadcasting, and would die of a message that it cannot read.
  const Ending found = run("tensorcheck run --seed 1 --cases 100 --backend exec:build/worker");
  EXPECT_TRUE(ended(found, 1, " = float32[2, 1] {"));
  EXPECT_EQ(found.output.find("crashes"), std::string::npos) << found.output;
}

}  // namespace
}  // namespace tensorcheck
