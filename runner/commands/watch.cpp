#include <fmt/format.h>

#include "runner/commands/commands.hpp"
#include "training/watch/hooks/script.hpp"
#include "training/watch/hooks/secrets.hpp"
#include "training/watch/judge.hpp"
#include "training/watch/report/report.hpp"

namespace tensorcheck {
namespace {

namespace watch = training::watch;

/// Prints each mistake once, when it is first seen. The script's own stdout stays as it is.
class LiveNotices {
 public:
  void announce(const watch::Summary& summary) {
    for (const watch::Finding& finding : summary.mistakes) {
      if (!told_.emplace(finding.id(), finding.site.inner).second) continue;
      fmt::print(stderr, "tensorcheck: {} in step {}, at {}. {}\n", finding.id(), finding.step,
                 one_line(watch::place_of(finding.site.inner)), form_of(finding.symptom).does);
    }
  }

  /// Takes back what was announced and is no longer found: one window may look like a mistake by
  /// chance.
  void withdraw(const watch::Summary& summary) {
    for (const watch::Finding& each : summary.mistakes) told_.erase({each.id(), each.site.inner});
    for (const auto& [id, line] : told_)
      fmt::print(stderr, "tensorcheck: later steps did not bear out {}.\n", id);
  }

 private:
  std::set<std::pair<std::string_view, watch::Line>> told_;
};

/// One run of a command under the hooks.
class WatchedRun {
 public:
  WatchedRun(std::vector<std::string> command, const watch::Intent& intent)
      : command_(std::move(command)), judge_(intent) {}

  /// `on_news` is called now and then, after the hooks have sent something.
  void run(const watch::HookSettings& settings, const std::function<void()>& on_news = [] {}) {
    bool has_news = false;
    const auto on_line = [&](Index process, std::string_view line) {
      has_news = true;
      take(process, watch::read_message(line));
    };
    const auto on_pause = [&] {
      if (std::exchange(has_news, false)) on_news();
    };
    outcome_ = watch::run_script(command_, settings, {on_line, on_pause});
    judge_.finish();
    is_ended_by_us_ =
        settings.mode != watch::HookSettings::Mode::detach && judge_.summary().was_stopped;
  }

  /// The report on the records that have come so far.
  [[nodiscard]] watch::WatchReport report() const {
    watch::WatchReport report{.summary = judge_.summary(), .interrupt = outcome_.interrupt};
    if (outcome_.status != 0 && outcome_.interrupt == 0 && !is_ended_by_us_) {
      const std::string ending = describe_status(outcome_.status);
      report.failure = ending.starts_with("killed") ? "was " + ending : ending;
    }
    return report;
  }

  [[nodiscard]] std::optional<watch::Snapshot> snapshot() const {
    return watch::merge_ranks(snapshots_, judge_.summary().is_reduced_in_step);
  }

 private:
  void take(Index process, watch::Message message) {
    if (auto* record = std::get_if<watch::Record>(&message)) {
      judge_.take(process, std::move(*record));
    } else if (auto* snapshot = std::get_if<watch::Snapshot>(&message)) {
      snapshots_.push_back(std::move(*snapshot));
    } else {
      judge_.take(std::get<watch::Notice>(message));
    }
  }

  std::vector<std::string> command_;
  watch::Judge judge_;
  std::vector<watch::Snapshot> snapshots_;
  watch::Outcome outcome_;
  bool is_ended_by_us_ = false;
};

class WatchCommand {
 public:
  explicit WatchCommand(const WatchOptions& options) : options_(&options), folder_(options.out) {
    for (const auto& [name, value] : split_settings(options.conventions))
      intent_.declare(name, value);
    check_writable(folder_);
  }

  int watch_steps() {
    using Mode = watch::HookSettings::Mode;
    const std::optional<Index>& first = options_->first;
    WatchedRun run(options_->command, intent_);
    LiveNotices notices;
    bool has_reported = false;
    run.run({first ? Mode::detach : Mode::stop, first.value_or(options_->steps.value_or(0))}, [&] {
      if (has_reported) return;
      const watch::WatchReport report = run.report();
      notices.announce(report.summary);
      has_reported = first && report.summary.was_stopped;
      if (has_reported) static_cast<void>(publish(report));
    });
    const watch::WatchReport report = run.report();
    notices.withdraw(report.summary);
    return publish(report);
  }

  int compare_with(const std::string& reference) {
    std::string obstacle;
    const auto snapshot_of = [&](WatchedRun& run, double disturbance, std::string_view title) {
      run.run({watch::HookSettings::Mode::compare, 1, disturbance});
      const watch::WatchReport report = run.report();
      std::optional<watch::Snapshot> snapshot = run.snapshot();
      interrupt_ = report.interrupt;
      if (!snapshot)
        obstacle = fmt::format("{} gave no gradient: {}", title, why_no_gradient(report));
      return interrupt_ == 0 ? snapshot : std::nullopt;
    };
    const auto run_reference = [&](double disturbance) {
      fmt::print(stderr, "tensorcheck: running the command of --against{}.\n",
                 disturbance > 0 ? " again, to see how far roundoff moves its gradient" : "");
      WatchedRun run({"sh", "-c", reference}, intent_);
      return snapshot_of(run, disturbance, "the run of --against");
    };
    WatchedRun run(options_->command, intent_);
    const auto own = snapshot_of(run, 0, "the watched run");
    const auto other = own ? run_reference(0) : std::nullopt;
    watch::WatchReport report = run.report();
    report.against = watch::without_secrets({reference})[0];
    report.comparison =
        other ? watch::compare(*own, *other, !report.summary.mistakes.empty(), run_reference)
              : watch::Comparison{obstacle};
    if (interrupt_ != 0) report.comparison = {"it was interrupted"};
    report.interrupt = interrupt_;
    return publish(report);
  }

 private:
  static std::string why_no_gradient(const watch::WatchReport& report) {
    const auto& unchecked = report.summary.unchecked;
    return unchecked.empty() || !report.failure.empty()
               ? why_no_step(report.summary, report.failure)
               : unchecked.begin()->first;
  }

  [[nodiscard]] int publish(watch::WatchReport report) const {
    report.command = watch::without_secrets(options_->command);
    report.seconds = Seconds(Clock::now() - began_).count();
    return tensorcheck::publish({status_of(report), to_text(report, Style::of(stdout)),
                                 to_json_text(report), to_junit(report), to_html(report)},
                                folder_);
  }

  const WatchOptions* options_;
  std::filesystem::path folder_;
  watch::Intent intent_;
  Clock::time_point began_ = Clock::now();
  int interrupt_ = 0;
};

}  // namespace

int watch_command(const WatchOptions& options) {
  WatchCommand command(options);
  return options.against ? command.compare_with(*options.against) : command.watch_steps();
}

}  // namespace tensorcheck
