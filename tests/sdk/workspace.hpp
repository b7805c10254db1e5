// A folder outside the checkout, in which a test runs commands as a user would.
#pragma once

#include <gtest/gtest.h>
#include <sys/wait.h>

#include <cstdlib>
#include <filesystem>
#include <string>

#include <tensorcheck/files.hpp>

namespace tensorcheck {

struct Ending {
  int status = 0;      ///< As a shell gives it.
  std::string output;  ///< Of stdout and stderr.
};

inline testing::AssertionResult ended(const Ending& ending, int status, std::string_view text) {
  if (ending.status == status && ending.output.find(text) != std::string::npos)
    return testing::AssertionSuccess();
  return testing::AssertionFailure() << "wanted status " << status << " and \"" << text
                                     << "\", and got " << ending.status << ":\n"
                                     << ending.output;
}

class Workspace {
 public:
  Workspace() {
    std::string name = (std::filesystem::temp_directory_path() / "tensorcheck-XXXXXX").string();
    if (mkdtemp(name.data()) == nullptr) throw std::runtime_error("cannot make " + name);
    folder_ = name;
  }
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  ~Workspace() {
    std::error_code ignored;
    std::filesystem::remove_all(folder_, ignored);
  }

  std::filesystem::path operator/(const std::string& name) const { return folder_ / name; }

  [[nodiscard]] Ending run(const std::string& script) const {
    write_file(folder_ / "script.sh", "cd \"$(dirname \"$0\")\"\nulimit -c 0\n" + script + "\n");
    const std::string at = "'" + folder_.string() + "'";
    // NOLINTNEXTLINE(bugprone-command-processor): the shell is what a user has.
    const int status = std::system(("sh -e " + at + "/script.sh >" + at + "/output 2>&1").c_str());
    return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
            read_file(folder_ / "output")};
  }

 private:
  std::filesystem::path folder_;
};

}  // namespace tensorcheck
