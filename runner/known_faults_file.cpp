#include "runner/known_faults_file.hpp"

#include <tensorcheck/files.hpp>

#include "program/json/edit.hpp"
#include "program/json/forms.hpp"

namespace tensorcheck {
namespace {

Json::json_pointer entry_at(std::size_t position) {
  return Json::json_pointer("/known_faults") / position;
}

}  // namespace

std::vector<KnownFault> entries_in(const std::filesystem::path& path) {
  return std::filesystem::is_regular_file(path) ? read_known_faults(path)
                                                : std::vector<KnownFault>();
}

std::string with_records(const std::string& text, std::size_t position, const KnownFault& fault) {
  return with_value(text, entry_at(position) / "observed", json_of(fault)["observed"]);
}

void write_known_faults(const std::filesystem::path& path, const std::string& text) {
  write_file(path, with_value(text, Json::json_pointer("/format"), known_faults_format));
}

void append_known_faults(const std::filesystem::path& path, const std::vector<KnownFault>& faults) {
  std::size_t count = entries_in(path).size();
  std::string text =
      std::filesystem::is_regular_file(path)
          ? read_file(path)
          : pretty_json({{"format", known_faults_format}, {"known_faults", Json::array()}});
  for (const KnownFault& fault : faults) text = with_value(text, entry_at(count++), json_of(fault));
  write_known_faults(path, text);
}

}  // namespace tensorcheck
