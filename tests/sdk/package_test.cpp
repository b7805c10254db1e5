// Installs tensorcheck outside the checkout, and uses it as the docs say.

#include "tests/sdk/package.hpp"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <sstream>

namespace tensorcheck {
namespace {

namespace fs = std::filesystem;

const fs::path source = TENSORCHECK_SOURCE;
constexpr const char* cpp_api = "reference/cpp-api.md";

/// The blocks of a page that are fenced as `language`.
std::vector<std::string> blocks_of(const std::string& page, const std::string& language) {
  const std::string text = read_file(source / "docs" / page);
  const std::string fence = "```" + language + "\n";
  std::vector<std::string> blocks;
  for (std::size_t at = text.find(fence); at != std::string::npos; at = text.find(fence, at)) {
    at += fence.size();
    blocks.push_back(text.substr(at, text.find("```", at) - at));
  }
  return blocks;
}

/// Whether the output has each line of a page's excerpt, but for those that are left out as `...`.
testing::AssertionResult shows(const Ending& ending, const std::string& excerpt) {
  std::istringstream lines(excerpt);
  for (std::string line; std::getline(lines, line);) {
    if (!line.ends_with("...") && ending.output.find(line) == std::string::npos)
      return testing::AssertionFailure() << "'" << line << "' is not in:\n" << ending.output;
  }
  return testing::AssertionSuccess();
}

TEST_F(Package, GoogleTestFindsTheBugOfTheTinyLibraryAndThenPasses) {
  ASSERT_NO_FATAL_FAILURE(install());
  const Ending found = as_user(
      "cp -rL 'my tools/share/tensorcheck/examples/tiny' .\ncd tiny\n"
      "cmake -S . -B build\ncmake --build build\nbuild/tiny-suites");
  EXPECT_TRUE(ended(found, 1, "[  FAILED  ] tiny.broadcast/high_rank"));
  EXPECT_TRUE(ended(found, 1, " = float32[2, 1] {"));

  const Ending fixed = as_user(
      "cd tiny\nsed -i 's/a.data.size() == b.data.size()/a.shape == b.shape/' tiny.hpp\n"
      "cmake --build build\nbuild/tiny-suites");
  EXPECT_TRUE(ended(fixed, 0, "[       OK ] tiny.broadcast/refusals"));
  EXPECT_TRUE(ended(fixed, 0, "[  SKIPPED ] tiny.views/slices"));

  // In a worker, a crash fails one test, and the later ones still run.
  const Ending crashing = as_user(
      "cd tiny\nsed -i 's/  Shape kept;/  assert(rank != 3);\\n&/' tiny.hpp\ncmake --build build\n"
      "TENSORCHECK_WORKER=1 TENSORCHECK_SEED=5 TENSORCHECK_CASES=20 build/tiny-suites "
      "--gtest_filter='*reduce/axes:*reduce/refusals'");
  EXPECT_TRUE(ended(crashing, 1, "sum: it crashes"));
  EXPECT_TRUE(ended(crashing, 1, "Found with TENSORCHECK_SEED=5"));
  EXPECT_TRUE(ended(crashing, 1, "2 tests from 1 test suite ran"));

  // That crash is now old. Then it is fixed, and one at another rank comes.
  const std::string suites = " build/tiny-suites --gtest_filter='*reduce/axes'";
  const auto expect_of_both_gates = [&](int status, const std::string& words) {
    for (const char* gate : {"TENSORCHECK_BASELINE=baseline.json", "TENSORCHECK_AGAINST=./old"})
      EXPECT_TRUE(ended(as_user("cd tiny\n" + (gate + suites)), status, words)) << gate;
  };
  EXPECT_TRUE(
      ended(as_user("cd tiny\ncp build/tiny-adapter old\nTENSORCHECK_WRITE_BASELINE=baseline.json" +
                    suites),
            0, "recorded: sum: crash"));
  expect_of_both_gates(0, "unchanged: sum: crash");
  EXPECT_TRUE(
      ended(as_user("cd tiny\nsed -i 's/rank != 3/rank != 2/' tiny.hpp\ncmake --build build"), 0,
            "tiny"));
  expect_of_both_gates(1, "It is new.");
  expect_of_both_gates(1, "rank != 2");
}

TEST_F(Package, APropertyOfTheUsersOwnFindsAPlantedFault) {
  ASSERT_NO_FATAL_FAILURE(install());
  const Ending found = as_user(blocks_of(cpp_api, "sh").at(1));
  EXPECT_TRUE(ended(found, 1, "[  FAILED  ] Fused.AddIsCommutative"));
  EXPECT_TRUE(shows(found, blocks_of(cpp_api, "text").at(1)));
  EXPECT_TRUE(
      ended(as_user("cd fused\nsed -i 's/(j \\* m)/(j * n)/' fused.hpp\ncmake --build build\n"
                    "RC_PARAMS=seed=1 build/fused-tests"),
            0, "[       OK ] fused.functions/kernels"));
}

TEST_F(Package, AnOpOfTheUsersOwnIsFoundWrongReplayedAndReproduced) {
  ASSERT_NO_FATAL_FAILURE(install());
  const Ending found = as_user(blocks_of(cpp_api, "sh").front());
  EXPECT_TRUE(ended(found, 1, "1 fault"));
  EXPECT_TRUE(shows(found, blocks_of(cpp_api, "text").front()));

  const std::string saved = "cd fused\nsaved=$(echo tensorcheck-out/cases/*/swiglu-value-*.json)\n";
  EXPECT_TRUE(
      ended(as_user(saved + "tensorcheck replay $saved --backend reference"), 0, "1 passed"));
  const std::string reproducer = "c++ -std=c++20 -I. repro.cpp -o repro\n./repro";
  EXPECT_TRUE(ended(
      as_user(saved +
              "tensorcheck reproduce $saved --backend exec:build/fused-adapter --out repro.cpp\n" +
              reproducer),
      1, "b[8] is 0, not"));
  EXPECT_TRUE(ended(
      as_user(saved + "sed -i 's/gate.data\\[k\\]/gate.data[first + k]/' fused.hpp\n" + reproducer),
      0, ""));
}

TEST_F(Package, ANewAdapterBuildsAndPassesAtOnce) {
  ASSERT_NO_FATAL_FAILURE(install());
  EXPECT_TRUE(ended(as_user("tensorcheck new-adapter mylib\ncd mylib\ncmake -S . -B build\ncmake "
                            "--build build\nctest --test-dir build"),
                    0, "100% tests passed"));
}

TEST_F(Package, TheReferenceExampleGivesWhatTheDocsShow) {
  ASSERT_NO_FATAL_FAILURE(install());
  const Ending ending = as_user(
      "cmake -S 'my tools/share/tensorcheck/examples/reference' -B build\n"
      "cmake --build build\nbuild/accumulate");
  EXPECT_TRUE(ended(ending, 0, "right:       2.33333 +- "));
  EXPECT_TRUE(ended(ending, 0, blocks_of(cpp_api, "text").back()));
}

TEST_F(Package, TheArchiveRunsWithItsOwnLibrariesAndNoEnvironment) {
  const Ending unpacked = workspace.run(
      fmt::format("'{}' --config '{}/CPackConfig.cmake' -B packed\nmkdir 'my tools'\n"
                  "tar -xf packed/tensorcheck-*.tar.gz -C 'my tools' --strip-components=1",
                  cpack_command, build_folder));
  ASSERT_EQ(unpacked.status, 0) << unpacked.output;
  EXPECT_TRUE(ended(workspace.run("env -i ldd 'my tools/bin/tensorcheck' | grep libfmt"), 0,
                    "my tools/bin/../lib/tensorcheck/libfmt"));
  // Each bundled library is named in the list of licences, and each text that it names is there.
  EXPECT_TRUE(ended(workspace.run(R"(cd 'my tools/share/doc/tensorcheck/licences'
for name in $(find ../../../../lib/tensorcheck -type f -printf '%f\n' | sed 's/^lib//; s/\..*//; s/xx$//'); do
  grep -qi -F "$name" README.md
done
cat $(grep -o '[A-Za-z0-9.-]*\.txt' README.md))"),
                    0, "Lesser General Public License"));
  for (const std::string backend : {TENSORCHECK_BACKENDS "reference"}) {
    const Ending ending = workspace.run(
        "env -i 'my tools/bin/tensorcheck' run --seed 1 --cases 20 --jobs 1 --backend " + backend);
    EXPECT_TRUE(ended(ending, 0, backend));
  }
}

TEST_F(Package, FetchContentBuildsTheCommandAndAnAdapter) {
  if (std::getenv("TENSORCHECK_TEST_ALL") == nullptr) GTEST_SKIP() << "./dev test --all runs it";
  // A repository of the working tree as it stands, committed or not.
  const Ending ending = workspace.run(
      fmt::format("mkdir upstream\ngit -C '{0}' ls-files -co --exclude-standard -z | "
                  "tar -C '{0}' --null -T - -c | tar -x -C upstream\n"
                  "cd upstream\ngit init -q -b main\ngit add -A\n"
                  "git -c user.name=test -c user.email=test@example.invalid commit -qm snapshot\n"
                  "cd ..\ncp -r '{0}/adapters/template/cpp' project",
                  source.string()));
  ASSERT_EQ(ending.status, 0) << ending.output;
  std::string project = read_file(workspace / "project/CMakeLists.txt");
  const std::size_t line = project.find("find_package(tensorcheck");
  write_file(workspace / "project/CMakeLists.txt",
             project.replace(line, project.find('\n', line) - line,
                             blocks_of("reference/installing.md", "cmake").back()));
  EXPECT_TRUE(ended(workspace.run(fmt::format(
                        "{}\ncmake -S project -B build -DTENSORCHECK_URL=\"file://$PWD/upstream\"\n"
                        "cmake --build build\nctest --test-dir build",
                        builder_setting)),
                    0, "100% tests passed"));
}

TEST(Guide, ShowsTheWholeAdapterWhichIsUnderSixtyLines) {
  const std::string adapter = read_file(source / "examples/tiny/adapter.hpp");
  EXPECT_EQ(blocks_of("guides/add-a-backend.md", "cpp").front(), adapter);
  EXPECT_LT(std::ranges::count(adapter + read_file(source / "examples/tiny/main.cpp"), '\n'), 60);
}

}  // namespace
}  // namespace tensorcheck
