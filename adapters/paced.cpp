#include "adapters/paced.hpp"

#include <utility>

#include "adapters/protocol/interrupt.hpp"

namespace tensorcheck {
namespace {

constexpr double noticeable_seconds = 0.01;

bool is_small(const Case& content) {
  const auto* program = std::get_if<Program>(&content);
  return program == nullptr || (program->steps.size() <= 20 && program->input_elements() <= 200);
}

}  // namespace

void PacedAdapter::check_time() const {
  stop_if_interrupted();
  if (deadline != Deadline::max() && Deadline::clock::now() > deadline) throw Interrupted();
}

Declaration& PacedAdapter::own_declaration() {
  return declaration_ ? *declaration_ : declaration_.emplace(adapter_->declaration());
}

void PacedAdapter::hurry(bool hurried) {
  hurried_ += hurried ? 1 : -1;
  adapter_->hurry(hurried);
}

Observation PacedAdapter::run(const Case& content) {
  check_time();
  if (before_each_run) before_each_run();
  const Deadline began = Deadline::clock::now();
  Observation observed = adapter_->run(content);
  if (observed.outcome == Outcome::timed_out && hurried_ == 0 &&
      !std::exchange(has_timed_out_, true)) {
    observed = adapter_->run(content);
    has_stalled_ = observed.outcome != Outcome::timed_out;
    return observed;
  }
  const bool answered =
      observed.outcome == Outcome::completed || observed.outcome == Outcome::refused;
  if (answered && is_small(content)) {
    latest_[measured_++ % latest_.size()] =
        std::chrono::duration<double>(Deadline::clock::now() - began).count();
  }
  return observed;
}

std::optional<double> PacedAdapter::pace() const {
  if (measured_ < 3) return std::nullopt;
  auto seconds = latest_;
  const std::span known(seconds.data(), std::min(measured_, seconds.size()));
  std::ranges::sort(known);
  return known[(known.size() - 1) / 2];
}

double PacedAdapter::seconds_per_case() const {
  const double measured = pace().value_or(0);
  return std::max(declaration().capabilities.seconds_per_case,
                  measured >= noticeable_seconds ? measured : 0);
}

}  // namespace tensorcheck
