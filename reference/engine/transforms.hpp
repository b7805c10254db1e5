// vjp, jvp and vmap. Rules F2 to F4.
#pragma once

#include <tensorcheck/engine.hpp>

#include "reference/autograd/tape.hpp"

namespace tensorcheck {

/// Takes one step of the three.
class Transformer {
 public:
  Transformer(Engine& engine, const Step& step);
  Transformer(const Transformer&) = delete;
  Transformer& operator=(const Transformer&) = delete;
  ~Transformer();

  Value take();

  /// The relative error that a derivative's path through the function may gather in a library.
  Real path_error = 0;

 private:
  /// The function's result, on a tape that begins at the parameter `wrt`.
  struct Linearised {
    std::unique_ptr<GradientTape> tape;
    Value parameter;
    Value result;
  };

  Value result_for(const std::vector<Value>& arguments);
  Linearised linearised();
  [[nodiscard]] Value last_argument_like(const Value& x) const;
  [[nodiscard]] Value loosened(const Value& x) const;
  Value vjp();
  Value jvp();
  [[nodiscard]] Index examples() const;
  [[nodiscard]] std::vector<Value> example(Index number) const;
  Value vmap();
  Value by_its_rule();
  Value stored(Tensor result, const Arg& history);
  [[nodiscard]] bool is_outermost() const { return engine_->transforms().size() == 1; }

  Engine* engine_;
  const Step* step_;
  std::vector<Value> arguments_;
  Transformer* outer_;
};

}  // namespace tensorcheck
