// tensorcheck new-adapter: a copy of a folder of adapters/template, with the library's name in it.

#include <fmt/format.h>

#include <tensorcheck/error.hpp>
#include <tensorcheck/files.hpp>

#include "runner/commands/commands.hpp"

namespace tensorcheck {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t longest_name = 64;

/// The name goes into C++, CMake and file names, so it is kept to what all of them take.
std::string identifier_for(std::string name) {
  const auto is_letter = [](char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); };
  const auto fits = [&](char c) {
    return is_letter(c) || (c >= '0' && c <= '9') || c == '_' || c == '-';
  };
  if (name.empty() || name.size() > longest_name || !is_letter(name.front()) ||
      !std::ranges::all_of(name, fits)) {
    throw InputError(
        fmt::format("an adapter's name is a letter and then letters, digits, '_' or '-', {} at "
                    "most, and not '{}'; --out chooses its folder",
                    longest_name, name));
  }
  std::ranges::replace(name, '-', '_');
  return name;
}

std::string replaced(std::string text, std::string_view old, std::string_view with) {
  for (std::size_t at = text.find(old); at != std::string::npos;
       at = text.find(old, at + with.size()))
    text.replace(at, old.size(), with);
  return text;
}

std::string in_cmake_quotes(std::string text) {
  for (const std::string special : {"\\", "\"", "$"})
    text = replaced(text, special, fmt::format("\\{}", special));
  return text;
}

/// What to do in the project's folder.
std::string next_steps(const std::string& language) {
  if (language == "python") {
    return "    tensorcheck run --backend python:mylib_backend\n"
           "Then edit the four numbered places in mylib_backend.py.\n";
  }
  if (language == "javascript") {
    return "    tensorcheck run --backend 'exec:node adapter.mjs'\n"
           "Then edit the five numbered places in adapter.mjs.\n";
  }
  return "    cmake -S . -B build && cmake --build build\n"
         "    tensorcheck run --backend exec:build/mylib-adapter\n"
         "Then edit the four numbered places in adapter.cpp.\n";
}

}  // namespace

int new_adapter_command(const std::string& name, const std::string& language,
                        const std::string& out) {
  const std::string identifier = identifier_for(name);
  const fs::path folder = out.empty() ? name : out;
  const fs::path source = data_folder() / "template" / language;
  if (!fs::is_directory(source))
    throw InputError(fmt::format("the installation lacks its folder {}", source.string()));
  if (fs::exists(folder) && !(fs::is_directory(folder) && fs::is_empty(folder))) {
    throw InputError(fmt::format("{} exists, and is not an empty folder; choose another with --out",
                                 folder.string()));
  }
  const std::string prefix = in_cmake_quotes(installation_root().string());
  for (const fs::directory_entry& file : fs::directory_iterator(source)) {
    if (!file.is_regular_file()) continue;
    write_file(folder / replaced(file.path().filename().string(), "mylib", identifier),
               replaced(replaced(read_file(file), "mylib", identifier), "@prefix@", prefix));
  }
  fmt::print("Wrote a project to {}. In that folder:\n{}", one_line(folder.string()),
             replaced(next_steps(language), "mylib", identifier));
  return conforms;
}

}  // namespace tensorcheck
