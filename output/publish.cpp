#include "output/publish.hpp"

#include <random>

#include <tensorcheck/error.hpp>
#include <tensorcheck/files.hpp>

#include "output/text.hpp"

namespace tensorcheck {

void check_writable(const std::filesystem::path& folder) {
  const std::filesystem::path probe = folder / fmt::format(".probe-{}", std::random_device()());
  write_file(probe, "probe");
  std::filesystem::remove(probe);
}

int publish(const RenderedReport& report, const std::filesystem::path& folder) {
  // The files come first, since a closed pipe on stdout ends the process.
  try {
    write_file(folder / "report.json", report.json);
    write_file(folder / "junit.xml", report.junit);
    write_file(folder / "report.html", report.html);
  } catch (const InputError& error) {
    fmt::print("{}", report.text);
    print_error(error.what());
    return report.status == faulty ? faulty : bad_input;
  }
  fmt::print("{}Reports: {}, report.json, junit.xml\n", report.text,
             one_line((folder / "report.html").string()));
  static_cast<void>(std::fflush(stdout));
  return report.status;
}

void print_error(std::string_view cause) {
  static_cast<void>(std::fflush(stdout));
  fmt::print(stderr, "tensorcheck: {}\n", printable(cause));
}

}  // namespace tensorcheck
