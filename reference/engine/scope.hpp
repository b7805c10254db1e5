#pragma once

#include <utility>

#include <tensorcheck/engine.hpp>

namespace tensorcheck {

/// While it lives, the engine takes steps in another mode. Then it forgets their tensors, unless
/// they are in the transcript.
class Scope {
 public:
  using Mode = Engine::Mode;

  Scope(Engine& engine, const Mode& mode)
      : engine_(&engine),
        outer_(std::exchange(engine.mode_, mode)),
        tensors_(engine.tensors_.size()),
        elements_(engine.elements_),
        forgets_(!mode.recorded) {}
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;

  ~Scope() {
    engine_->mode_ = outer_;
    if (!forgets_) return;
    engine_->tensors_.resize(tensors_);
    engine_->elements_ = elements_;
  }

 private:
  Engine* engine_;
  Mode outer_;
  std::size_t tensors_;
  Index elements_;
  bool forgets_;
};

}  // namespace tensorcheck
