#include <fmt/format.h>

#include <tensorcheck/error.hpp>
#include <tensorcheck/files.hpp>
#include <tensorcheck/listing.hpp>

#include "runner/commands/commands.hpp"
#include "runner/watch/report.hpp"
#include "runner/watch/script.hpp"

namespace tensorcheck {
namespace {

/// Prints each mistake once, when it is first seen. The script's own stdout stays as it is.
class Herald {
 public:
  void announce(const watch::Summary& summary) {
    for (const watch::Finding& finding : summary.mistakes) {
      if (!told_.emplace(finding.name.id, finding.site.inner).second) continue;
      fmt::print(stderr, "tensorcheck: {} in step {}, at {}. {}\n", finding.name.id, finding.step,
                 one_line(watch::place_of(finding.site.inner)), finding.name.does);
    }
  }

  /// A window may look like a mistake by chance, which later ones disprove.
  void withdraw(const watch::Summary& summary) {
    for (const watch::Finding& each : summary.mistakes)
      told_.erase({each.name.id, each.site.inner});
    for (const auto& [id, line] : told_)
      fmt::print(stderr, "tensorcheck: later steps did not bear out {}.\n", id);
  }

 private:
  std::set<std::pair<std::string_view, watch::Line>> told_;
};

watch::WatchReport watched(const WatchOptions& options, const watch::Intent& intent) {
  watch::Judge judge(intent);
  Herald herald;
  bool has_news = false;
  const auto on_line = [&](Index process, std::string_view line) {
    has_news = true;
    try {
      judge.take(process, watch::read_record(line));
    } catch (const InputError& error) {
      judge.take(process, {.unfollowed = error.what()});
    }
  };
  const auto on_pause = [&] {
    if (std::exchange(has_news, false)) herald.announce(judge.summary());
  };
  const auto began = Clock::now();
  const watch::Outcome outcome =
      watch::run_script(options.command, options.steps, {on_line, on_pause});
  judge.finish();
  watch::WatchReport report{options.command, judge.summary(), "", outcome.was_interrupted,
                            Seconds(Clock::now() - began).count()};
  herald.withdraw(report.summary);
  if (outcome.status != 0 && !outcome.was_interrupted && !report.summary.was_stopped) {
    const std::string ending = describe_status(outcome.status);
    report.failure = ending.starts_with("killed") ? "was " + ending : ending;
  }
  return report;
}

}  // namespace

int watch_command(const WatchOptions& options) {
  watch::Intent intent;
  for (const std::string& setting : options.conventions) intent.declare(setting);
  const std::filesystem::path folder = options.out;
  check_writable(folder);
  const watch::WatchReport report = watched(options, intent);
  return print_with_files(whole_text(report, Style::of(stdout)), status_of(report), folder, [&] {
    write_file(folder / "junit.xml", junit_of(report));
    write_file(folder / "report.html", page_of(report));
    write_file(folder / "report.json", json_of(report));
  });
}

}  // namespace tensorcheck
