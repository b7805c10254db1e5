// Generates, compiles and runs reproducers. Each must end as its case does in the adapter.

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <sstream>

#include "properties/judge/reproduction.hpp"
#include "properties/search/investigate.hpp"
#include "properties/suites/property.hpp"
#include "runner/commands/case_input.hpp"
#include "runner/commands/commands.hpp"
#include "tests/sdk/workspace.hpp"

namespace tensorcheck {
namespace {

namespace fs = std::filesystem;

struct Sample {
  std::string label;
  Case content;
  bool fails = false;
};

std::string build_line_of(const std::string& source) {
  const std::size_t start = source.find("//   ") + 5;
  return source.substr(start, source.find(" && ./repro", start) - start);
}

constexpr std::string_view main_of_all = R"(
int main() {{
  int i = 0;
  for (const auto each : {{{}}}) {{
    std::fflush(stdout);
    if (fork() == 0) std::exit(each());
    int status = 0;
    wait(&status);
    std::printf("case %d %s\n", i++, status == 0 ? "passes" : "fails");
  }}
}}
)";

/// The libraries take longer to compile and to load than any program, so the programs are built as
/// one, each in a namespace, and each runs in a child process.
std::string joined(const std::vector<std::string>& sources) {
  std::string includes = "#include <sys/wait.h>\n#include <unistd.h>\n#include <cstdlib>\n";
  std::string bodies;
  std::string mains;
  for (std::size_t i = 0; i < sources.size(); ++i) {
    bodies += fmt::format("namespace case{} {{\n", i);
    std::istringstream lines(sources[i]);
    for (std::string line; std::getline(lines, line);)
      (line.starts_with("#include") ? includes : bodies) += line + '\n';
    bodies += "}\n";
    mains += fmt::format("case{}::main, ", i);
  }
  return includes + bodies + fmt::format(main_of_all, mains);
}

class Reproducers : public testing::TestWithParam<std::string> {
 protected:
  [[nodiscard]] const Declaration& backend() const { return adapter->declaration(); }

  /// As `tensorcheck reproduce` does, but with one worker for all.
  std::string source_of(const Sample& sample) {
    const std::optional<Failure> failure = examiner.examine_case(sample.content);
    if (!failure)
      return adapter->reproduce(
          reproduction_of(trials_for(sample.content, backend()).front(), sample.label));
    return adapter->reproduce(reproduction_of(failure->as_judged(), sample.label, failure->observed,
                                              failure->difference));
  }

  void add_known_faults() {
    for (const KnownFault& fault : backend().known_faults) {
      // The reproducer of a hang is slow, and not wrong.
      const auto only_hangs = [](const FaultMatch& match) {
        return match.kinds == EnumSet{Mismatch::timeout};
      };
      if (std::ranges::all_of(fault.matches, only_hangs)) continue;
      // What uninitialised memory holds differs from one program to the next.
      if (fault.by_processor && std::ranges::none_of(fault.matches, &FaultMatch::predicts))
        continue;
      if (fault.by_processor && !examiner.examine_case(fault.example.content)) continue;
      if (fault.applies_to(backend().name, backend().version))
        samples.push_back({fault.id, fault.example.content, true});
    }
    EXPECT_FALSE(samples.empty());
  }

  /// Takes the case if the backend passes it, and with `if_new` only if it has an op not yet seen.
  void add_passing(const std::string& label, const Case& content, bool if_new) {
    const Trial trial = trials_for(content, backend()).front();
    OpSet ops;
    for (const Step& step : std::get<Program>(trial.content).steps) ops.insert(step.op);
    if (if_new && covered.includes(ops)) return;
    Verdict verdict;
    if (examiner.examine(trial, {}, &verdict)) return;
    if (!verdict.no_rule.empty() || verdict.refused_after_write) return;  // It gave no result.
    if (!trial.expected.refusal) covered |= ops;
    samples.push_back({label, trial.content});
  }

  void add_generated(const std::vector<std::string>& suites, Index count, bool if_new) {
    for (Index index = 0; index < count; ++index) {
      for (const Property* property : select_properties(suites)) {
        try {
          const Trials trials = draw_case(*property, backend(), 0, index);
          const auto* program = std::get_if<Program>(&trials->front().content);
          if (program == nullptr || program->input_elements() > 200 || program->steps.size() > 12)
            continue;
          add_passing(fmt::format("{} {}", property->name, index), *program, if_new);
        } catch (const Unsupported&) {  // NOLINT(bugprone-empty-catch): other properties serve.
        }
      }
    }
  }

  void expect_each_to_end_as_its_case() {
    std::vector<std::string> sources;
    sources.reserve(samples.size());
    for (const Sample& sample : samples) sources.push_back(source_of(sample));
    write_file(workspace / "repro.cpp", joined(sources));
    const Ending ending = workspace.run(build_line_of(sources.front()) + " && ./repro");
    ASSERT_EQ(ending.status, 0) << ending.output;
    for (std::size_t i = 0; i < samples.size(); ++i) {
      const std::string verdict =
          fmt::format("case {} {}", i, samples[i].fails ? "fails" : "passes");
      EXPECT_NE(ending.output.find(verdict), std::string::npos)
          << "wanted: " << verdict << "\n"
          << samples[i].label << ":\n"
          << sources[i].substr(sources[i].find("int main"));
    }
    if (HasFailure()) std::cout << ending.output;
    RecordProperty("programs", std::to_string(samples.size()));
  }

  Workspace workspace;
  std::unique_ptr<Adapter> adapter = open_backend(GetParam(), {});
  Examiner examiner{*adapter};
  std::vector<Sample> samples;
  OpSet covered;
};

TEST_P(Reproducers, FailForKnownFaultsAndPassForEveryOp) {
  add_known_faults();
  for (const char* name : {"accumulate-unequal", "broadcast-gradient", "indexing",
                           "refuse-trailing-axis", "slice-is-a-view", "zero-extent"}) {
    const fs::path file = fs::path(TENSORCHECK_SOURCE) / "tests/cases/basics" / name;
    add_passing(name, read_case(file.string() + ".json").content, false);
  }
  add_passing("many parts",
              read_case(TENSORCHECK_SOURCE "/tests/cases/format-2/concat.json").content, false);
  add_generated({"broadcast/pairs", "broadcast/triples", "broadcast/unary", "broadcast/matmul",
                 "reduce/axes", "axis", "index", "layers", "views/chains", "inplace/writes",
                 "inplace/into", "gradient/repeated", "transforms/vjp", "transforms/jvp"},
                150, true);
  add_generated({"broadcast/pairs", "broadcast/unary", "broadcast/products", "windows/convolutions",
                 "windows/pooling", "windows/norms"},
                500, true);
  EXPECT_EQ((backend().capabilities.ops() - covered).member_names(),
            std::vector<std::string_view>());
  expect_each_to_end_as_its_case();
}

TEST_P(Reproducers, BuildAloneWhateverTheNamesAndNoticeAWrongValue) {
  reproduce_command({.file = TENSORCHECK_SOURCE "/tests/sdk/odd-names.json",
                     .backend_name = GetParam(),
                     .out = workspace / "repro.cpp"});
  std::string source = read_file(workspace / "repro.cpp");
  // One build serves twice: with an argument, an input is changed and the expectation is not.
  source.replace(source.find("int main()"), 10, "int main(int argc, char**)");
  const std::size_t value = source.find("7001");
  ASSERT_NE(value, std::string::npos) << source;
  write_file(workspace / "repro.cpp", source.replace(value, 4, "7000.0 + argc"));
  const Ending right = workspace.run(build_line_of(source) + " && ./repro");
  EXPECT_EQ(right.status, 0) << source << right.output;
  const Ending wrong = workspace.run("./repro changed");
  EXPECT_EQ(wrong.status, 1);
  EXPECT_NE(wrong.output.find("is 7002, not 7001"), std::string::npos) << wrong.output;
}

TEST_P(Reproducers, PassForGeneratedCasesOfEveryProperty) {
  if (std::getenv("TENSORCHECK_TEST_ALL") == nullptr) GTEST_SKIP() << "./dev test --all runs it";
  add_generated({}, 3, false);
  expect_each_to_end_as_its_case();
}

const std::vector<std::string> built_backends{TENSORCHECK_BACKENDS};
INSTANTIATE_TEST_SUITE_P(Of, Reproducers, testing::ValuesIn(built_backends),
                         [](const auto& each) { return each.param; });

}  // namespace
}  // namespace tensorcheck
