// examples/ggml against the installed package. It needs ggml, which `./dev test --all` installs.

#include <cstdlib>

#include "tests/sdk/package.hpp"

namespace tensorcheck {
namespace {

TEST_F(Package, TheGgmlAdapterConformsAndMeetsItsKnownFaults) {
  const char* ggml = std::getenv("TENSORCHECK_GGML");
  if (ggml == nullptr) GTEST_SKIP() << "TENSORCHECK_GGML is not set";
  ASSERT_NO_FATAL_FAILURE(install());
  ASSERT_TRUE(
      ended(as_user(fmt::format("cp -rL 'my tools/share/tensorcheck/examples/ggml' .\n"
                                "cmake -S ggml -B built -DCMAKE_BUILD_TYPE=Release -DGGML='{}'\n"
                                "cmake --build built\n"
                                "tensorcheck doctor --backend exec:built/ggml-adapter",
                                ggml)),
            0, "The adapter is sound"));
  const Ending run =
      as_user("tensorcheck run --backend exec:built/ggml-adapter --verbose --seed 1");
  for (const char* fault :
       {"strides-ignored", "broadcast-gradient", "mean-gradient", "permuted-gradient"})
    EXPECT_TRUE(ended(run, 0, fault));
  EXPECT_TRUE(
      ended(as_user(fmt::format("'{}/bin/mutate-known-faults' exec:built/ggml-adapter '{}'",
                                build_folder, TENSORCHECK_SOURCE "/tests/known/neighbours/ggml")),
            0, "0 of them hidden"));
}

}  // namespace
}  // namespace tensorcheck
