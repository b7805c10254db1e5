#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <memory>

#include <tensorcheck/error.hpp>
#include <tensorcheck/files.hpp>
#include <tensorcheck/limits.hpp>

namespace tensorcheck {
namespace {

namespace fs = std::filesystem;

struct CloseFile {
  void operator()(std::FILE* file) const { static_cast<void>(std::fclose(file)); }
};
using File = std::unique_ptr<std::FILE, CloseFile>;

[[noreturn]] void fail_to(std::string_view action, const fs::path& path, int error) {
  throw InputError(fmt::format("cannot {} {}: {}", action, path.string(),
                               std::generic_category().message(error)));
}

bool write_whole(const fs::path& path, std::string_view content) {
  const File file(std::fopen(path.c_str(), "wbe"));
  return file && std::fwrite(content.data(), 1, content.size(), file.get()) == content.size() &&
         std::fflush(file.get()) == 0;
}

}  // namespace

std::string read_file(const fs::path& path) {
  const File file(std::fopen(path.c_str(), "rbe"));
  if (!file) fail_to("read", path, errno);
  std::string content;
  std::array<char, 1 << 16> block{};
  while (std::feof(file.get()) == 0) {
    content.append(block.data(), std::fread(block.data(), 1, block.size(), file.get()));
    if (std::ferror(file.get()) != 0) fail_to("read", path, errno);
    if (std::ssize(content) > limits::file_bytes) {
      throw InputError(fmt::format("{}: the file is past the limit of {} MiB", path.string(),
                                   limits::file_bytes >> 20));
    }
  }
  return content;
}

void write_file(const fs::path& path, std::string_view content) {
  std::error_code error;
  if (path.has_parent_path()) fs::create_directories(path.parent_path(), error);
  if (error) fail_to("make the folder", path.parent_path(), error.value());
  const fs::path draft = fmt::format("{}.{}.draft", path.string(), gettid());
  if (!write_whole(draft, content) || std::rename(draft.c_str(), path.c_str()) != 0) {
    const int cause = errno;
    fs::remove(draft, error);
    fail_to("write", path, cause);
  }
}

fs::path installation_root() {
  return fs::read_symlink("/proc/self/exe").parent_path().parent_path();
}

fs::path data_folder() { return installation_root() / "share" / "tensorcheck"; }

}  // namespace tensorcheck
