#pragma once

#include "output/progress.hpp"
#include "properties/blame/examiner.hpp"

namespace tensorcheck {

/// While this exists, a progress line counts the runs of a compiler, each of which may take
/// seconds.
class ShrinkingProgress {
 public:
  ShrinkingProgress(Examiner& examiner, std::string_view backend)
      : adapter_(&examiner.adapter()), bar_(backend) {
    if (!examiner.backend().capabilities.compiles()) return;
    adapter_->before_each_run = [this] {
      bar_.show(fmt::format("confirming and shrinking, {}", counted(++runs_, "run")));
    };
  }
  ShrinkingProgress(const ShrinkingProgress&) = delete;
  ShrinkingProgress& operator=(const ShrinkingProgress&) = delete;
  ~ShrinkingProgress() { adapter_->before_each_run = nullptr; }

 private:
  PacedAdapter* adapter_;
  ProgressBar bar_;
  Index runs_ = 0;
};

}  // namespace tensorcheck
