// A test that installs tensorcheck outside the checkout.
#pragma once

#include <fmt/format.h>

#include "tests/sdk/workspace.hpp"
#include "user_setting.hpp"

namespace tensorcheck {

class Package : public testing::Test {
 protected:
  /// Installs to one folder and then moves it, to a path with a space.
  void install() {
    const Ending ending = workspace.run(fmt::format(
        "'{}' --install '{}' --prefix first\nmv first 'my tools'", cmake_command, build_folder));
    ASSERT_EQ(ending.status, 0) << ending.output;
  }

  /// With the package on the path, and the system's compiler if it has one.
  Ending as_user(const std::string& script) {
    return workspace.run(
        fmt::format("{}\nexport PATH=\"$PWD/my tools/bin:$PATH\"\n{}", user_setting, script));
  }

  Workspace workspace;
};

}  // namespace tensorcheck
