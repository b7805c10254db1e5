// How a command ends: its report as text and as files, and its exit status.
#pragma once

#include <filesystem>
#include <string>

namespace tensorcheck {

// The exit statuses.
inline constexpr int conforms = 0;
inline constexpr int faulty = 1;
inline constexpr int bad_input = 2;

struct RenderedReport {
  int status = conforms;
  std::string text;  ///< For stdout.
  std::string json;
  std::string junit;
  std::string html;
};

/// Throws an InputError unless files can be written there. A command asks before it starts work.
void check_writable(const std::filesystem::path& folder);

/// Writes the files, prints the text, and gives the exit status. If the files cannot be written,
/// the text is still printed, and any status but `faulty` becomes `bad_input`.
int publish(const RenderedReport& report, const std::filesystem::path& folder);

/// `tensorcheck: CAUSE` on stderr, after all that has been printed to stdout.
void print_error(std::string_view cause);

}  // namespace tensorcheck
