#pragma once

#include <tensorcheck/adapter.hpp>
#include <tensorcheck/engine.hpp>

namespace tensorcheck {

/// The reference as a library: it rounds each result to its dtype and goes on from there, so it is
/// one of the many computations that the oracle's radii must allow.
class ReferenceBackend : public Adapter {
 public:
  ReferenceBackend();

  [[nodiscard]] const Declaration& declaration() const override { return declaration_; }
  Declaration& declaration() { return declaration_; }
  Observation run(const Case& content) override;

 protected:
  /// The places to plant a fault, or a variation that must pass.
  virtual void take(Engine& engine, const Step& step) { engine.take(step); }
  virtual Observation train(const Training& training) {
    return train_under(training, declaration_.conventions);
  }

  Observation train_under(const Training& training, const Conventions& conventions);

 private:
  Observation execute(const Program& program);

  Declaration declaration_;
};

}  // namespace tensorcheck
