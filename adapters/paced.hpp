// An adapter whose pace is measured, and which runs no case once its time is up.
#pragma once

#include <chrono>
#include <functional>

#include <tensorcheck/adapter.hpp>

namespace tensorcheck {

using Deadline = std::chrono::steady_clock::time_point;

class PacedAdapter : public Adapter {
 public:
  /// `declaration` stands in place of the adapter's own, if there is one.
  PacedAdapter(Adapter& adapter, std::optional<Declaration> declaration)
      : adapter_(&adapter), declaration_(std::move(declaration)) {}

  [[nodiscard]] const Declaration& declaration() const override {
    return declaration_ ? *declaration_ : adapter_->declaration();
  }
  /// A copy that the caller may change, and that stands in place of the adapter's own from now on.
  Declaration& own_declaration();

  /// The first case that times out is run again, since a starved worker stalls too. Throws
  /// Interrupted.
  Observation run(const Case& content) override;
  std::string reproduce(const Reproduction& each) override { return adapter_->reproduce(each); }
  void announce(std::span<const Case* const> cases) override { adapter_->announce(cases); }
  void restart() override { adapter_->restart(); }
  void hurry(bool hurried) override;

  /// The calls of `hurry` that are in force.
  [[nodiscard]] int hurried() const { return hurried_; }

  /// Whether a case has timed out, and then had a reply when it was run again.
  [[nodiscard]] bool has_stalled() const { return has_stalled_; }

  /// Throws Interrupted past the deadline, or soon after an interrupt.
  void check_time() const;

  /// The median seconds of its latest small cases. Nothing, until it has run a few.
  [[nodiscard]] std::optional<double> pace() const;

  /// As declared, or as measured if that is slower, and slow enough to matter.
  [[nodiscard]] double seconds_per_case() const;

  Deadline deadline = Deadline::max();
  std::function<void()> before_each_run;

 private:
  Adapter* adapter_;
  std::optional<Declaration> declaration_;
  std::array<double, 15> latest_{};
  std::size_t measured_ = 0;
  int hurried_ = 0;
  bool has_timed_out_ = false;
  bool has_stalled_ = false;
};

}  // namespace tensorcheck
