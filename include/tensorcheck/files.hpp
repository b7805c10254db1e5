#pragma once

#include <cstdio>
#include <filesystem>
#include <string>

namespace tensorcheck {

/// The file's bytes. Throws an InputError if it cannot be read or is past the size limit.
std::string read_file(const std::filesystem::path& path);

/// A file that is written piece by piece, in a folder that is made if need be. A regular file, also
/// behind a link, is replaced at `finish` or not at all, and keeps its permissions. A pipe or a
/// device is written to. Throws an InputError if it cannot write.
class OutputFile {
 public:
  explicit OutputFile(std::filesystem::path path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  void write(std::string_view content);
  void finish();

  /// Whether the pieces go to a draft beside the file, which the destructor removes.
  [[nodiscard]] bool has_draft() const { return !draft_.empty(); }

 private:
  std::filesystem::path path_;
  std::filesystem::path target_;  ///< Where the links of `path_` lead.
  std::filesystem::path draft_;
  std::FILE* stream_ = nullptr;
};

/// The whole of an OutputFile.
void write_file(const std::filesystem::path& path, std::string_view content);

/// The folder above the running executable's: the build tree, or the installation prefix.
std::filesystem::path installation_root();

/// Where the data files of that tree are.
std::filesystem::path data_folder();

}  // namespace tensorcheck
