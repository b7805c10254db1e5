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
  /// Throws Interrupted.
  Observation run(const Case& content) override;
  std::string reproduce(const Reproduction& each) override { return adapter_->reproduce(each); }
  void announce(std::span<const Case* const> cases) override { adapter_->announce(cases); }
  void restart() override { adapter_->restart(); }
  void hurry(bool hurried) override { adapter_->hurry(hurried); }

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
};

}  // namespace tensorcheck
