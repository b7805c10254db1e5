#include "properties/gate/baseline.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/file.h>

#include <charconv>
#include <sstream>

#include <tensorcheck/files.hpp>

#include "adapters/protocol/process.hpp"
#include "program/json/forms.hpp"
#include "properties/generate/stable_hash.hpp"
#include "properties/suites/property.hpp"

namespace tensorcheck {
namespace {

constexpr int baseline_format = 1;
/// A line has the failures among so many cases, so that a change to one stays in its line.
constexpr Index cases_in_a_line = 100;

/// By shard and number of shards.
using Parts = std::map<std::pair<Index, Index>, std::set<std::string>>;

/// A property whose shards are all there counts as checked whole.
Parts parts_of(const std::vector<RunPart>& checked) {
  std::map<std::pair<std::string, Index>, std::set<Index>> shards;
  for (const RunPart& part : checked) {
    for (const std::string& name : part.properties) shards[{name, part.shards}].insert(part.shard);
  }
  Parts parts;
  for (const auto& [key, seen] : shards) {
    if (std::ssize(seen) == key.second) parts[{0, 1}].insert(key.first);
  }
  for (const auto& [key, seen] : shards) {
    if (parts.contains({0, 1}) && parts[{0, 1}].contains(key.first)) continue;
    for (const Index shard : seen) parts[{shard, key.second}].insert(key.first);
  }
  return parts;
}

/// With the name of a suite for all of its properties.
std::string suites_text(std::set<std::string> names) {
  std::map<std::string, std::set<std::string>> suites;
  for (const Property& each : all_properties())
    suites[std::string(each.suite())].emplace(each.name);
  for (const auto& [suite, members] : suites) {
    if (!std::ranges::includes(names, members)) continue;
    for (const std::string& name : members) names.erase(name);
    names.insert(suite);
  }
  return fmt::format("{}", fmt::join(names, " "));
}

std::vector<std::string> words_of(const std::string& text) {
  std::istringstream stream(text);
  return {std::istream_iterator<std::string>(stream), {}};
}

template <class Number>
Number number_from(std::string_view text, const Field& place) {
  Number number{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc{} || end != text.end())
    place.fail(fmt::format("'{}' is not a number", text));
  return number;
}

/// `17` for a symptom with no error, `17=1.25` for one with, and `17?` for a result that varies.
std::string entry_text(Index index, std::optional<double> error) {
  if (!error) return fmt::format("{}?", index);
  return *error == 0 ? fmt::to_string(index) : fmt::format("{}={:.4g}", index, *error);
}

void read_line(const std::string& fault, const Field& line, Baseline& baseline) {
  const std::vector<std::string> words = words_of(line.text());
  for (const std::string_view word : words | std::views::drop(1)) {
    const std::size_t end = std::min(word.find_first_of("=?"), word.size());
    std::optional<double> error = 0;
    if (end < word.size())
      error = word.substr(end) == "?"
                  ? std::nullopt
                  : std::optional(number_from<double>(word.substr(end + 1), line));
    baseline.failures.insert(
        {{words[0], number_from<Index>(word.substr(0, end), line)}, {fault, error}});
  }
}

RunPart part_from(const std::string& shard, const Field& suites) {
  const std::size_t slash = std::min(shard.find('/'), shard.size());
  RunPart part{
      .shard = number_from<Index>(shard.substr(0, slash), suites) - 1,
      .shards = number_from<Index>(shard.substr(std::min(slash + 1, shard.size())), suites)};
  if (part.shard < 0 || part.shard >= part.shards) suites.fail("that is no shard");
  // A name may be one that this version lacks.
  const std::vector<std::string> names = words_of(suites.text());
  for (const Property& each : all_properties()) {
    if (std::ranges::count(names, each.name) + std::ranges::count(names, each.suite()) > 0)
      part.properties.emplace_back(each.name);
  }
  return part;
}

std::string text_of(const Baseline& baseline) {
  Json json{
      {"format", baseline_format}, {"options", baseline.options}, {"checked", Json::object()}};
  for (const auto& [shard, names] : parts_of(baseline.checked))
    json["checked"][fmt::format("{}/{}", shard.first + 1, shard.second)] = suites_text(names);
  std::map<std::string, std::map<DrawnCase, std::string>> lines;
  for (const auto& [drawn, entry] : baseline.failures) {
    std::string& line = lines[entry.fault][{drawn.property, drawn.index / cases_in_a_line}];
    line += fmt::format("{} {}", line.empty() ? drawn.property : "",
                        entry_text(drawn.index, entry.error));
  }
  json["faults"] = Json::object();
  for (const auto& [fault, own] : lines) {
    for (const auto& each : own) json["faults"][fault].push_back(each.second);
  }
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace

bool RunPart::has(const DrawnCase& drawn) const {
  return drawn.index % shards == shard && std::ranges::count(properties, drawn.property) > 0;
}

Baseline::Options Baseline::options_of(const Declaration& backend, std::uint64_t seed,
                                       std::string cases) {
  Declaration drawn_for{.capabilities = backend.capabilities, .conventions = backend.conventions};
  drawn_for.conventions.sources.clear();
  for (Restriction& each : drawn_for.capabilities.domain) each.source.clear();
  return {
      {"tensorcheck", TENSORCHECK_VERSION},
      {"seed", fmt::to_string(seed)},
      {"cases", std::move(cases)},
      {"declaration", fmt::format("{:08x}", stable_hash(compact_json(json_of(drawn_for))) >> 32U)}};
}

Baseline Baseline::read(const std::filesystem::path& path) {
  const std::string text = read_file(path);
  try {
    const Json json = parse_json(text);
    const Field file(json);
    file.check_format("baseline", baseline_format);
    file.allow_keys({"format", "options", "checked", "faults"});
    Baseline baseline;
    for (const auto& [name, value] : file["options"].entries())
      baseline.options[name] = value.spelling();
    for (const auto& [shard, suites] : file["checked"].entries())
      baseline.checked.push_back(part_from(shard, suites));
    for (const auto& [fault, lines] : file["faults"].entries()) {
      for (const Field& line : lines.items()) read_line(fault, line, baseline);
    }
    return baseline;
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", path.string(), error.what()));
  }
}

void Baseline::update(const Baseline& other) {
  for (const RunPart& part : other.checked) {
    std::erase_if(failures, [&](const auto& each) { return part.has(each.first); });
    checked.push_back(part);
  }
  failures.insert(other.failures.begin(), other.failures.end());
}

void Baseline::write_into(const std::filesystem::path& path) const {
  // The file is replaced and not rewritten, so the lock is on its folder.
  const std::filesystem::path folder = std::filesystem::absolute(path).parent_path();
  std::error_code ignored;
  std::filesystem::create_directories(folder, ignored);
  const Descriptor lock(open(folder.c_str(), O_RDONLY | O_CLOEXEC));  // NOLINT(*-vararg)
  flock(lock.get(), LOCK_EX);
  Baseline whole{options};
  try {
    if (Baseline earlier = read(path); earlier.options == options) whole = std::move(earlier);
  } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): there is none, or it is renewed.
  }
  whole.update(*this);
  write_file(path, text_of(whole));
}

std::string Baseline::why_not_for(const Options& wanted, const RunPart& part) const {
  const auto own = [&](const std::string& name) {
    return options.contains(name) ? options.at(name) : "none";
  };
  if (own("tensorcheck") != wanted.at("tensorcheck")) {
    return fmt::format("it was written by version {} of tensorcheck, and this is {}",
                       own("tensorcheck"), wanted.at("tensorcheck"));
  }
  for (const char* name : {"seed", "cases"}) {
    if (own(name) != wanted.at(name))
      return fmt::format("it has {0} {1}, and this run has {0} {2}", name, own(name),
                         wanted.at(name));
  }
  if (options != wanted)
    return "the backend declared other ops, conventions or a domain then, so other cases were "
           "drawn";
  Parts parts = parts_of(checked);
  for (const std::string& name : part.properties) {
    if (!parts[{0, 1}].contains(name) && !parts[{part.shard, part.shards}].contains(name))
      return fmt::format("it lacks cases of {}, as it is from other suites or shards", name);
  }
  return "";
}

}  // namespace tensorcheck
