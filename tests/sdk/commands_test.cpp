// list, doctor and new-adapter, from the command line; and the guide's reference tables.

#include <fmt/format.h>

#include <tensorcheck/conformance.hpp>
#include <tensorcheck/conventions.hpp>

#include "program/expression.hpp"
#include "tests/sdk/workspace.hpp"

namespace tensorcheck {
namespace {

class AdapterCommands : public testing::Test {
 protected:
  Ending tensorcheck(const std::string& arguments) {
    return workspace.run(fmt::format("export PATH='{}/bin':\"$PATH\"\ntensorcheck {}",
                                     installation_root().string(), arguments));
  }
  Ending doctor(const std::string& flaw) {
    return tensorcheck(fmt::format("doctor --backend 'exec:exec flawed_adapter {}'", flaw));
  }

  Workspace workspace;
};

TEST_F(AdapterCommands, ListShowsEachBackendOrWhyNotAndEachProperty) {
  const Ending ending = tensorcheck("list --python ./no-such-python");
  EXPECT_TRUE(ended(ending, 0, "reference      found"));
  EXPECT_TRUE(ended(ending, 0, "numpy          missing"));
  EXPECT_TRUE(ended(ending, 0, "no-such-python"));
  for (const std::string& property : property_names()) EXPECT_TRUE(ended(ending, 0, property));
}

TEST_F(AdapterCommands, DoctorPassesSoundAdapters) {
  EXPECT_TRUE(ended(doctor("none"), 0, "The adapter is sound"));
  for (const std::string backend : {TENSORCHECK_BACKENDS "reference"})
    EXPECT_TRUE(ended(tensorcheck("doctor --backend " + backend), 0, "ok    round trip of int64"));
}

TEST_F(AdapterCommands, DoctorSaysWhatToFix) {
  EXPECT_TRUE(ended(doctor("narrow"), 1, "narrower type"));
  EXPECT_TRUE(ended(doctor("order"), 1, "row-major order"));
  EXPECT_TRUE(ended(doctor("rank"), 1, "lower the capability max_rank"));
  EXPECT_TRUE(ended(doctor("empty"), 1, "empty_tensors to false"));
  EXPECT_TRUE(ended(doctor("asserts"), 1, "bad_shape=aborts"));
  EXPECT_TRUE(ended(doctor("no-result"), 1, "multiply returns no tensor"));
  EXPECT_TRUE(ended(doctor("no-source"), 1, "overlap has no source"));
  EXPECT_TRUE(ended(tensorcheck("doctor --backend exec:true"), 2, "fix   handshake"));
}

TEST_F(AdapterCommands, NewAdapterFillsInTheName) {
  ASSERT_TRUE(ended(tensorcheck("new-adapter my-Lib2"), 0, "exec:build/my_Lib2-adapter"));
  EXPECT_TRUE(ended(workspace.run("grep -h SUITES my-Lib2/*"), 0, "TENSORCHECK_SUITES(my_Lib2,"));
  EXPECT_EQ(workspace.run("grep -e mylib -e @prefix@ my-Lib2/*").status, 1);
}

TEST_F(AdapterCommands, NewAdapterRefusesABadNameAndOverwritesNothing) {
  for (const std::string name : {"''", "../up", "'a b'", "3d", "'a\"b'"})
    EXPECT_TRUE(ended(tensorcheck("new-adapter " + name), 2, "an adapter's name is a letter"));
  write_file(workspace / "mine/adapter.cpp", "my work");
  EXPECT_TRUE(ended(tensorcheck("new-adapter mine"), 2, "is not an empty folder"));
  EXPECT_EQ(read_file(workspace / "mine/adapter.cpp"), "my work");
}

TEST(Guide, DefinesEveryConventionAndTag) {
  const std::string guide = read_file(TENSORCHECK_SOURCE "/docs/reference/conventions.md") +
                            read_file(TENSORCHECK_SOURCE "/docs/reference/tags.md") +
                            read_file(TENSORCHECK_SOURCE "/docs/reference/reports.md");
  const auto expect_in_guide = [&](std::string_view name) {
    EXPECT_NE(guide.find(fmt::format("`{}`", name)), std::string::npos) << name;
  };
  for (const std::string_view tag : names_of<Tag>) expect_in_guide(tag);
  for (const std::string_view kind : names_of<Mismatch>) expect_in_guide(kind);
  for_each_convention([&]<class T>(std::string_view name, T Conventions::*) {
    expect_in_guide(name);
    if constexpr (NamedEnum<T>) std::ranges::for_each(names_of<T>, expect_in_guide);
  });
}

TEST(Guide, DefinesEveryWordOfAnExpression) {
  const std::string page = read_file(TENSORCHECK_SOURCE "/docs/reference/expressions.md");
  for (const std::string_view word : names_of<Word>) {
    const auto has = [&](char next) {
      return page.find(fmt::format("`{}{}", word, next)) != std::string::npos;
    };
    EXPECT_TRUE(word.empty() || has('`') || has('(')) << word;
  }
}

}  // namespace
}  // namespace tensorcheck
