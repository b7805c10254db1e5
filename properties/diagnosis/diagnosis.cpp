#include "properties/diagnosis/diagnosis.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>
#include <sstream>

#include "properties/diagnosis/inquiry.hpp"
#include "properties/diagnosis/mistakes.hpp"
#include "properties/diagnosis/shares.hpp"

namespace tensorcheck {
namespace {

using namespace diagnosis;

constexpr std::size_t line_width = 92;

using Explanation = std::vector<Finding>;

std::set<std::string_view> ids_of(const Explanation& explanation) {
  std::set<std::string_view> ids;
  for (const Finding& finding : explanation) ids.insert(finding.mistake->id);
  return ids;
}

/// One for each set of mistakes: forms of one mistake that look alike need not all be told.
std::vector<Explanation> explanations_of(const Conclusion& conclusion, const Behaviour& intended) {
  std::vector<Explanation> explanations;
  std::set<std::set<std::string_view>> seen;
  for (const Behaviour& behaviour : conclusion.behaviours) {
    Explanation explanation = findings_of(behaviour, intended);
    if (!explanation.empty() && seen.insert(ids_of(explanation)).second)
      explanations.push_back(std::move(explanation));
  }
  return explanations;
}

class Writer {
 public:
  explicit Writer(const Declaration& loop) : loop_(&loop) {}

  void name(const std::vector<Explanation>& explanations, Index runs) {
    paragraph(fmt::format(
        "Diagnosis: the loop differs from {}. What follows predicts its result on {} further "
        "cases.",
        departs_by_declaration() ? "what it is declared to do" : "the full batch", runs));
    for (const Finding& finding : explanations.front()) describe(finding);
    for (const Explanation& other : std::span(explanations).subspan(1)) {
      paragraph(fmt::format("From outside, that cannot be told apart from: {}.",
                            fmt::join(ids_of(other), " with ")));
      for (const Finding& finding : other) {
        if (std::ranges::count(diagnosis.mistakes, finding.mistake->id) == 0) describe(finding);
      }
    }
  }

  void admit_the_rest(const Conclusion& conclusion) {
    if (!conclusion.unexplained.empty()) {
      paragraph(fmt::format("With {}, it also does something that matches no known mistake.",
                            fmt::join(conclusion.unexplained.member_names(), " or ")));
    }
    if (!conclusion.explains_failure)
      paragraph("That does not account for the case above, which matches no known mistake.");
  }

  void admit_no_match(const Conclusion& conclusion) {
    paragraph(
        "Diagnosis: no known mistake, and no combination of them, matches what the loop does. The "
        "case above shows the difference.");
    if (conclusion.unexplained.empty()) return;
    paragraph(fmt::format("It gave the right result on {} further cases without {}.",
                          conclusion.runs,
                          fmt::join(conclusion.unexplained.member_names(), " or ")));
  }

  void append(const std::vector<std::string>& lines) {
    if (!lines.empty()) diagnosis.text.emplace_back();
    diagnosis.text.insert(diagnosis.text.end(), lines.begin(), lines.end());
  }

  Diagnosis diagnosis;

 private:
  [[nodiscard]] bool departs_by_declaration() const {
    return loop_->conventions.weighting != Weighting::by_items ||
           loop_->conventions.last_window != LastWindow::step;
  }

  void describe(const Finding& finding) {
    const Mistake& mistake = *finding.mistake;
    if (std::ranges::count(diagnosis.mistakes, mistake.id) == 0)
      diagnosis.mistakes.emplace_back(mistake.id);
    paragraph(mistake.id);
    wrap(finding.form->does, "  ");
    if (finding.form->habit == Habit(LeftOver::dropped) &&
        !loop_->capabilities.training.options.contains(Tag::epochs))
      wrap("(In a single epoch, one that is kept for the next epoch looks the same.)", "  ");
    wrap(fmt::format("To mend it: {}", mistake.mend), "  ");
    if (!mistake.convention.empty() && finding.form == mistake.forms.data())
      wrap(fmt::format("If it is intended, declare it: --convention {}", mistake.convention), "  ");
  }

  void paragraph(std::string_view text) {
    if (!diagnosis.text.empty()) diagnosis.text.emplace_back();
    wrap(text, "");
  }

  void wrap(std::string_view text, const std::string& indent) {
    std::ranges::move(wrapped(text, indent), std::back_inserter(diagnosis.text));
  }

  const Declaration* loop_;
};

}  // namespace

std::vector<std::string> wrapped(std::string_view text, const std::string& indent) {
  std::vector<std::string> lines;
  std::istringstream words{std::string(text)};
  for (std::string word; words >> word;) {
    if (lines.empty() || lines.back().size() + word.size() >= line_width) {
      lines.push_back(indent + word);
    } else {
      lines.back() += " " + word;
    }
  }
  return lines;
}

Diagnosis diagnose(Examiner& examiner, const Failure& failure) {
  const auto* failing = std::get_if<Training>(&failure.trial.content);
  if (failing == nullptr || failure.difference.kind != Mismatch::value || !failure.repeats)
    return {};
  const Behaviour intended = intended_behaviour(examiner.backend().conventions);
  const Conclusion conclusion = inquire(examiner.adapter(), *failing, failure.observed);
  const std::vector<Explanation> explanations = explanations_of(conclusion, intended);

  Writer writer(examiner.backend());
  if (explanations.empty()) {
    writer.admit_no_match(conclusion);
  } else {
    writer.name(explanations, conclusion.runs);
    writer.admit_the_rest(conclusion);
  }
  writer.append(share_table(examiner.adapter(), *failing,
                            explanations.empty() ? intended : conclusion.behaviours.front()));
  return std::move(writer.diagnosis);
}

}  // namespace tensorcheck
