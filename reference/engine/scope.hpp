#pragma once

#include <utility>

#include <tensorcheck/engine.hpp>

namespace tensorcheck {

/// While it lives, the engine takes steps in another mode.
class Scope {
 public:
  using Mode = Engine::Mode;
  /// What becomes of those steps' tensors. Any that are recorded stay.
  enum class Tensors : std::uint8_t { freed, kept };

  static const Mode& mode_of(const Engine& engine) { return engine.mode_; }
  /// Then its steps may be others than the case's own.
  static bool predicts(const Engine& engine) {
    return engine.options_.predicts || engine.options_.inside != nullptr;
  }

  Scope(Engine& engine, const Mode& mode, Tensors tensors = Tensors::freed)
      : engine_(&engine),
        outer_(std::exchange(engine.mode_, mode)),
        tensors_(engine.tensors_.size()),
        elements_(engine.elements_),
        frees_(tensors == Tensors::freed && mode.recorder == nullptr) {}
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;

  ~Scope() {
    engine_->mode_ = outer_;
    if (!frees_) return;
    engine_->tensors_.resize(tensors_);
    engine_->elements_ = elements_;
  }

 private:
  Engine* engine_;
  Mode outer_;
  std::size_t tensors_;
  Index elements_;
  bool frees_;
};

}  // namespace tensorcheck
