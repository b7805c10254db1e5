#include "output/progress.hpp"

#include <csignal>

namespace tensorcheck {
namespace {

using namespace std::chrono_literals;

bool shows_bars() { return is_live_terminal(stderr) && environment_value("CI").empty(); }

}  // namespace

void print_notice(const std::string& line) {
  // A reader that has gone, or a full disk, must not end the run.
  const auto usual = std::signal(SIGPIPE, [](int /*unused*/) {});
  static_cast<void>(std::fputs(((shows_bars() ? "\r\x1b[K" : "") + line + "\n").c_str(), stderr));
  static_cast<void>(std::signal(SIGPIPE, usual));
}

ProgressBar::ProgressBar(std::string_view label)
    : label_(one_line(label.substr(0, 24))),
      on_terminal_(shows_bars()),
      due_(Clock::now() + (on_terminal_ ? 1s : 30s)) {}

ProgressBar::~ProgressBar() {
  if (drawn_) static_cast<void>(std::fputs("\r\x1b[K", stderr));
}

bool ProgressBar::is_due() {
  if (Clock::now() < due_) return false;
  due_ = Clock::now() + (on_terminal_ ? 100ms : 30s);
  drawn_ = on_terminal_;
  return true;
}

void ProgressBar::show(double part_done, Index cases) {
  if (!is_due()) return;
  const std::string figures =
      fmt::format("{:3.0f}%, {} cases", 100 * part_done, with_commas(cases));
  if (on_terminal_) {
    fmt::print(stderr, "\r{} [{:30}] {}\x1b[K", label_,
               std::string(static_cast<std::size_t>(30 * part_done), '='), figures);
  } else {
    fmt::print(stderr, "{}: {}\n", label_, figures);
  }
}

void ProgressBar::show(const std::string& words) {
  if (is_due())
    fmt::print(stderr, "{}{}: {}{}", drawn_ ? "\r" : "", label_, words, drawn_ ? "\x1b[K" : "\n");
}

}  // namespace tensorcheck
