#pragma once

#include <filesystem>
#include <string>

namespace tensorcheck {

/// The file's bytes. Throws an InputError if it cannot be read or is past the size limit.
std::string read_file(const std::filesystem::path& path);

/// Replaces the file at once or not at all, and makes its folder. Throws an InputError.
void write_file(const std::filesystem::path& path, std::string_view content);

/// The folder above the running executable's: the build tree, or the installation prefix.
std::filesystem::path installation_root();

/// Where the data files of that tree are.
std::filesystem::path data_folder();

}  // namespace tensorcheck
