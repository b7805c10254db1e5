#include "runner/report/causes.hpp"

#include "program/json/forms.hpp"
#include "program/schema.hpp"
#include "properties/blame/messages.hpp"

namespace tensorcheck {
namespace {

/// A refusal in fewer words may have any cause.
constexpr Index words_that_name_a_cause = 4;

bool is_built_in(const std::string& op) {
  return std::ranges::any_of(OpSet::all().members(), [&](Op each) { return name_of(each) == op; });
}

/// A cause that shows in many ops gives shrunk cases that
/// differ only in the op. A user's own ops are never joined, since each has its own kernel.
bool looks_like(const FaultReport& a, const FaultReport& b) {
  const auto inputs = [](const FaultReport& fault) {
    std::vector<std::string> declarations;
    declarations.reserve(fault.listing.size());
    for (Index i = 0; i < fault.blamed_line; ++i) {
      std::string& line =
          declarations.emplace_back(fault.listing[i].substr(0, fault.listing[i].find(" {")));
      if (const auto at = line.find(fault.op + "("); at != std::string::npos)
        line.erase(at, fault.op.size());
    }
    return declarations;
  };
  return is_worded_alike(a, b) && a.backend == b.backend && a.kind == b.kind && a.tags == b.tags &&
         a.op != b.op && a.transforms == b.transforms && a.known_fault.empty() &&
         b.known_fault.empty() && a.repeats && b.repeats && is_built_in(a.op) &&
         is_built_in(b.op) && inputs(a) == inputs(b);
}

Harm harm_done_by(const FaultReport& fault) {
  return harm_of(parse_name<Mismatch>("kind", fault.kind));
}

/// The declaration that would settle the fault, less the op that it names. Empty if none would.
std::string settled_by(const FaultReport& fault) {
  const auto& [convention, value, only_if] = fault.if_intended;
  return convention.substr(convention.find('.') + 1) + value + only_if;
}

/// That of its known fault. A new one ranks first.
std::ptrdiff_t severity_rank(const FaultReport& fault, const Report& report) {
  for (const BackendReport& backend : report.backends) {
    const auto known =
        std::ranges::find(backend.known_faults, fault.known_fault, &KnownFaultReport::id);
    if (backend.name == fault.backend && known != backend.known_faults.end()) return known->rank();
  }
  return -1;
}

bool fail_alike(const FaultReport& a, const FaultReport& b) {
  const bool is_named = harm_done_by(a) == Harm::refusal && a.known_fault == b.known_fault &&
                        std::ranges::count(gist_of_message(a.message, Mismatch::refusal, a.op),
                                           ' ') >= words_that_name_a_cause - 1;
  return (is_named && is_worded_alike(a, b)) || looks_like(a, b);
}

bool have_one_cause(const FaultReport& a, const FaultReport& b) {
  if (a.backend != b.backend || a.change != b.change || harm_done_by(a) != harm_done_by(b))
    return false;
  if (settled_by(a) != settled_by(b)) return false;
  // Two ops that each need a declaration of their own may have nothing else in common.
  const bool is_one_declaration =
      !settled_by(a).empty() && a.if_intended.convention == b.if_intended.convention;
  return is_one_declaration || fail_alike(a, b);
}

}  // namespace

Harm harm_of(Mismatch kind) {
  if (kind == Mismatch::refusal) return Harm::refusal;
  return EnumSet{Mismatch::crash, Mismatch::timeout, Mismatch::unreadable}.contains(kind)
             ? Harm::crash
             : Harm::silent;
}

std::vector<std::string> Cause::also_in() const {
  std::vector<std::string> subjects{subject(*faults.front())};
  for (const FaultReport* fault : faults) {
    if (std::ranges::count(subjects, subject(*fault)) == 0) subjects.push_back(subject(*fault));
  }
  return {subjects.begin() + 1, subjects.end()};
}

std::string Cause::others() const {
  Cause alike{harm, {faults.front()}};
  std::vector<std::string> lines;
  for (const FaultReport* fault : std::span(faults).subspan(1)) {
    const std::string line = one_line(fault->title);
    if (fail_alike(*faults.front(), *fault))
      alike.faults.push_back(fault);
    else if (fault->title != faults.front()->title && std::ranges::count(lines, line) == 0)
      lines.push_back(line);
  }
  if (!alike.also_in().empty()) lines.insert(lines.begin(), "in " + listed(alike.also_in()));
  return listed(lines, "\n");
}

std::string Cause::if_intended() const {
  const SettlementReport& first = faults.front()->if_intended;
  if (settled_by(*faults.front()).empty()) return "";
  std::set<std::string> names;
  for (const FaultReport* fault : faults)
    names.insert(first.only_if.empty() ? fault->if_intended.convention : fault->op);
  std::string text =
      fmt::format("If the library's docs promise this, add to \"{}\" in a file for --declarations:",
                  first.only_if.empty() ? "conventions" : "domain");
  if (!first.only_if.empty()) {
    return text + fmt::format(
                      "\n"
                      R"({{"ops": ["{}"], "only_if": "{}", "source": "{}"}},)",
                      listed(names, R"(", ")"), first.only_if, source_to_fill_in);
  }
  for (const std::string& name : names)
    text += fmt::format(
        "\n"
        R"("{}": {{"value": "{}", "source": "{}"}},)",
        name, first.value, source_to_fill_in);
  return text;
}

std::vector<Cause> causes_of(const Report& report) {
  std::vector<Cause> causes;
  for (const FaultReport& fault : report.faults) {
    if (!fails_the_run(fault, report)) continue;
    const auto same = std::ranges::find_if(
        causes, [&](const Cause& each) { return have_one_cause(*each.faults.front(), fault); });
    (same == causes.end() ? causes.emplace_back(harm_done_by(fault)) : *same)
        .faults.push_back(&fault);
  }
  // What a declaration would settle may well be intended, and so comes last among its like.
  std::ranges::stable_sort(causes, {}, [&](const Cause& each) {
    const FaultReport& fault = *each.faults.front();
    return std::tuple(is_excused(fault), each.harm, !settled_by(fault).empty(),
                      severity_rank(fault, report));
  });
  return causes;
}

}  // namespace tensorcheck
