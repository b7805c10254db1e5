#include "training/watch/report/report.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace tensorcheck::training::watch {
namespace {

/// Drops repeated lines, which arise when several terms come from one source line.
std::vector<std::string> each_once(const std::vector<std::string>& lines) {
  std::vector<std::string> kept;
  std::ranges::copy_if(lines, std::back_inserter(kept), [&](const std::string& line) {
    return std::ranges::count(kept, line) == 0;
  });
  return kept;
}

/// What one run cannot tell, and how to settle it.
std::string caveats(const WatchReport& report) {
  constexpr std::size_t most_factors = 3;
  std::vector<std::string> factors, weighed;
  for (const auto& [key, term] : report.summary.terms) {
    if (term.splits_row_weights) weighed.push_back(title_of(term));
    if (term.checked > 0 && term.factor != 1)
      factors.push_back(fmt::format("{:.4g} on {}", term.factor, title_of(term)));
    if (term.checked > 0 && term.factor_varies)
      factors.push_back(fmt::format("one for each step on {}", title_of(term)));
  }
  factors = each_once(factors);
  if (const std::size_t all = factors.size(); all > most_factors + 1) {
    factors.resize(most_factors);
    factors.push_back(fmt::format("and {} more", all - most_factors));
  }
  std::string text;
  if (report.summary.splits_batch_norm)
    text += " Batch norm in training mode sees one micro-batch at a time, unlike the full batch.";
  if (!factors.empty())
    text +=
        fmt::format(" A constant factor is taken for a coefficient: {}.", fmt::join(factors, ", "));
  if (!weighed.empty()) {
    text += fmt::format(
        " Rows have weights from outside the graph in {}. If those are normalised over each "
        "micro-batch, the full batch differs.",
        fmt::join(each_once(weighed), ", "));
  }
  const bool has_gaps = !report.summary.terms.empty() && !report.summary.is_complete();
  if (!text.empty() || has_gaps) {
    text += fmt::format(
        " To compare with the full batch: tensorcheck watch --against 'COMMAND WITHOUT "
        "ACCUMULATION' -- {}",
        shell_command(report.command));
  }
  if (!report.summary.is_reduced_in_step) return text;
  return " The optimizer reduces over the ranks itself, where a sum looks like a mean." + text;
}

std::string verdict_on_steps(const WatchReport& report) {
  const Summary& summary = report.summary;
  const Tally total = summary.total();
  std::string lead = total.followed > 0 ? "Partly checked" : "No verdict";
  if (summary.is_complete()) lead = "Conforms";
  if (!report.failure.empty()) lead = "No verdict";
  if (report.interrupt != 0) lead = "Interrupted";
  if (!summary.mistakes.empty()) lead = counted(std::ssize(summary.mistakes), "mistake");
  std::string line = fmt::format(
      "{}: watched {}{}. The loss was checked in {} of the steps; .grad and the order of calls "
      "were checked in {}.",
      lead, counted(total.steps, "step"),
      summary.ranks > 1 ? fmt::format(" on {} ranks", summary.ranks) : "",
      with_commas(total.weighed), with_commas(total.followed));
  if (!report.failure.empty()) line += fmt::format(" The command {}.", report.failure);
  if (report.interrupt != 0 && !summary.mistakes.empty()) line += " It was interrupted.";
  if (total.weighed > 0 && !summary.accumulates)
    line += " No step takes more than one backward call, so nothing is accumulated.";
  return line + caveats(report);
}

std::string verdict_on_gradients(const Comparison& comparison) {
  if (!comparison.obstacle.empty()) return fmt::format("No verdict: {}.", comparison.obstacle);
  const std::string parameters = counted(comparison.parameters, "parameter");
  const std::string method = fmt::format(
      "The runs are compared within the roundoff of {}, with dropout turned off in both.",
      name_of(comparison.precision));
  if (comparison.differences.empty()) {
    return fmt::format("Conforms: the first gradient of {} agrees to {:.1g}. {}", parameters,
                       comparison.worst_agreement, method);
  }
  return fmt::format("Differs: the first gradient is off in {} out of {}. {}",
                     with_commas(std::ssize(comparison.differences)), parameters, method);
}

}  // namespace

bool has_differences(const WatchReport& report) {
  return report.comparison && !report.comparison->differences.empty();
}

std::span<const Finding> mistakes_of(const WatchReport& report) {
  if (report.comparison && !has_differences(report)) return {};
  return report.summary.mistakes;
}

int status_of(const WatchReport& report) {
  if (report.interrupt != 0) return 128 + report.interrupt;
  if (has_differences(report) || !mistakes_of(report).empty()) return faulty;
  if (report.comparison) return report.comparison->obstacle.empty() ? conforms : bad_input;
  return report.summary.is_complete() && report.failure.empty() ? conforms : bad_input;
}

std::string verdict_line(const WatchReport& report) {
  return report.comparison ? verdict_on_gradients(*report.comparison) : verdict_on_steps(report);
}

std::string why_no_step(const Summary& summary, const std::string& failure) {
  if (!failure.empty())
    return fmt::format("the command {} before any optimizer step was seen", failure);
  for (const auto& [library, title] :
       {std::pair("keras", "Keras"), std::pair("jax", "JAX"), std::pair("tensorflow", "TensorFlow"),
        std::pair("mlx", "MLX")}) {
    if (!summary.libraries.contains(library)) continue;
    return fmt::format(
        "the command uses {}, and watch follows only the optimizers of torch.optim. Check the loop "
        "with tensorcheck run --backend loop:FILE",
        title);
  }
  if (summary.libraries.contains("torch")) return "no optimizer of torch.optim took a step";
  return std::string(summary.libraries.empty() ? "no Python got the hooks"
                                               : "no Python that got the hooks imported PyTorch") +
         ". They come in through PYTHONPATH, and so not under python -I or -E, or in a container";
}

std::string place_of(const Line& line) {
  if (line.file.empty()) return "an unknown line";
  std::error_code ignored;
  const std::string near = std::filesystem::proximate(line.file, ignored).string();
  return fmt::format("{}:{}", near.empty() || near.starts_with("..") ? line.file : near, line.line);
}

std::string title_of(const TermSummary& term) {
  return fmt::format("{} at {}", term.origin.function, place_of(term.origin.site.inner));
}

std::vector<std::string> gaps_of(const WatchReport& report) {
  std::vector<std::string> gaps;
  if (report.comparison) return gaps;
  if (report.summary.total().steps == 0 && report.summary.unchecked.empty() &&
      report.interrupt == 0)
    gaps.push_back(fmt::format("Everything: {}.", why_no_step(report.summary, report.failure)));
  for (const auto& [cause, steps] : report.summary.unchecked) {
    gaps.push_back(
        fmt::format("In {}: {}.", steps > 0 ? counted(steps, "step") : "a part of the run", cause));
  }
  for (const auto& [key, term] : report.summary.terms) {
    for (const auto& [cause, steps] : term.gaps)
      gaps.push_back(fmt::format("{}, in {}: {}.", title_of(term), counted(steps, "step"), cause));
  }
  return each_once(gaps);
}

std::vector<std::string> notes_of(const WatchReport& report) {
  std::vector<std::string> notes;
  const auto add = [&](std::string note) { notes.push_back(std::move(note)); };
  if (report.comparison) {
    for (const Finding& each : report.summary.mistakes) {
      if (status_of(report) != conforms) break;
      add(fmt::format("The step looks like {} at {}. Watch more steps, without --against.",
                      each.id(), place_of(each.site.inner)));
    }
    if (has_differences(report) && report.summary.splits_batch_norm)
      add("Batch norm in training mode sees one micro-batch at a time, which changes the "
          "gradient.");
    for (const auto& [key, term] : report.summary.terms) {
      if (has_differences(report) && term.factor != 1)
        add(fmt::format("{} has a factor of {:.4g}.", title_of(term), term.factor));
    }
    return each_once(notes);
  }
  std::vector<std::string> equal;
  for (const auto& [key, term] : report.summary.terms) {
    if (term.checked > 0 && !term.has_unequal_counts) equal.push_back(title_of(term));
  }
  if (!equal.empty() && report.summary.accumulates) {
    add(fmt::format(
        "All micro-batches had equally many items, so a mean of means would go unnoticed in: {}.",
        fmt::join(each_once(equal), ", ")));
  }
  for (const Finding& each : report.summary.intended)
    add(fmt::format("{} at {} is declared as intended.", each.id(), place_of(each.site.inner)));
  if (report.summary.unstepped > 0 && report.interrupt == 0 && !report.summary.was_stopped) {
    add(fmt::format("The script ended with {} that no step took: a last window is dropped.",
                    counted(report.summary.unstepped, "backward call")));
  }
  return each_once(notes);
}

}  // namespace tensorcheck::training::watch
