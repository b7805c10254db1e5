#include "training/diagnosis/diagnosis.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

#include "output/text.hpp"
#include "training/diagnosis/identify.hpp"
#include "training/diagnosis/shares.hpp"
#include "training/mistakes.hpp"

namespace tensorcheck::training {
namespace {

using Explanation = std::vector<WrongChoice>;

std::set<std::string_view> ids_of(const Explanation& explanation) {
  std::set<std::string_view> ids;
  for (const WrongChoice& made : explanation) ids.insert(made.mistake->id);
  return ids;
}

/// One explanation for each set of mistakes. Behaviours that differ only in the form of a mistake
/// are reported once.
std::vector<Explanation> explanations_of(const Identification& found, const Behaviour& intended) {
  std::vector<Explanation> explanations;
  std::set<std::set<std::string_view>> seen;
  for (const Behaviour& behaviour : found.behaviours) {
    Explanation explanation = mistakes_in(behaviour, intended);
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
        "Diagnosis: the loop differs from {}. It was run on {} further cases, and the mistakes "
        "below explain them all. The case above may show only one.",
        departs_by_declaration() ? "what it is declared to do" : "the full batch", runs));
    for (const WrongChoice& made : explanations.front()) describe(made);
    for (const Explanation& other : std::span(explanations).subspan(1)) {
      paragraph(fmt::format("From outside, that cannot be told apart from: {}.",
                            fmt::join(ids_of(other), " with ")));
      for (const WrongChoice& made : other) {
        if (std::ranges::count(diagnosis.mistakes, made.mistake->id) == 0) describe(made);
      }
    }
  }

  void note_what_is_unexplained(const Identification& found) {
    if (!found.unexplained.empty()) {
      paragraph(fmt::format("With {}, it also does something that matches no known mistake.",
                            fmt::join(found.unexplained.member_names(), " or ")));
    }
    if (!found.explains_failure)
      paragraph("That does not account for the case above, which matches no known mistake.");
  }

  void note_no_match(const Identification& found) {
    paragraph(
        "Diagnosis: no known mistake, and no combination of them, matches what the loop does. The "
        "case above shows the difference.");
    if (found.unexplained.empty()) return;
    paragraph(fmt::format("It gave the right result on {} further cases without {}.", found.runs,
                          fmt::join(found.unexplained.member_names(), " or ")));
  }

  void append(const std::vector<std::string>& lines) {
    if (!lines.empty()) diagnosis.text.emplace_back();
    add(lines);
  }

  Diagnosis diagnosis;

 private:
  [[nodiscard]] bool departs_by_declaration() const {
    return loop_->conventions.weighting != Weighting::by_items ||
           loop_->conventions.last_window != LastWindow::step;
  }

  void describe(const WrongChoice& made) {
    const Mistake& mistake = *made.mistake;
    if (std::ranges::count(diagnosis.mistakes, mistake.id) == 0)
      diagnosis.mistakes.emplace_back(mistake.id);
    const bool may_be_carried = made.choice == Choice(LeftOver::dropped) &&
                                !loop_->capabilities.training.options.contains(Tag::epochs);
    const std::string remark =
        may_be_carried ? "(In a single epoch, one that is kept for the next epoch looks the same.)"
                       : "";
    paragraph(mistake.id);
    add(advice_on(made.choice, remark));
    if (!mistake.convention.empty() && mistake.forms[0].symptom == Symptom(made.choice))
      add(wrapped(fmt::format("If it is intended, declare it: --convention {}", mistake.convention),
                  "  "));
  }

  void paragraph(std::string_view text) {
    if (!diagnosis.text.empty()) diagnosis.text.emplace_back();
    add(wrapped(text, ""));
  }

  void add(const std::vector<std::string>& lines) {
    diagnosis.text.insert(diagnosis.text.end(), lines.begin(), lines.end());
  }

  const Declaration* loop_;
};

}  // namespace

Diagnosis diagnose(Adapter& loop, const Training& failing, const Observation& observed) {
  const Behaviour intended = intended_behaviour(loop.declaration().conventions);
  const Identification found = identify(loop, failing, observed);
  const std::vector<Explanation> explanations = explanations_of(found, intended);

  Writer writer(loop.declaration());
  if (explanations.empty()) {
    writer.note_no_match(found);
  } else {
    writer.name(explanations, found.runs);
    writer.note_what_is_unexplained(found);
  }
  writer.append(share_table(loop, failing, explanations.empty() ? intended : found.behaviours[0]));
  return std::move(writer.diagnosis);
}

}  // namespace tensorcheck::training
