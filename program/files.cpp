#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <tuple>
#include <utility>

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

/// The regular file to replace or to create, at the end of any links. Empty if there is none.
fs::path file_to_replace(fs::path path) {
  std::error_code error;
  const fs::file_type type = fs::status(path, error).type();
  if (type != fs::file_type::regular && type != fs::file_type::not_found) return {};
  while (fs::is_symlink(path, error)) {
    const fs::path folder = fs::canonical(fs::absolute(path).parent_path());
    // Such a link, as /dev/stdout has, stands for a file that some process has open.
    if (folder.string().starts_with("/proc/")) return {};
    path = folder / fs::read_symlink(path);
  }
  return path;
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

OutputFile::OutputFile(fs::path path) : path_(std::move(path)), target_(file_to_replace(path_)) {
  std::error_code error;
  if (target_.has_parent_path()) fs::create_directories(target_.parent_path(), error);
  if (error) fail_to("make the folder", target_.parent_path(), error.value());
  if (!target_.empty()) draft_ = fmt::format("{}.{}.draft", target_.string(), gettid());
  stream_ = has_draft() ? std::fopen(draft_.c_str(), "wbe") : std::fopen(path_.c_str(), "abe");
  if (stream_ == nullptr) fail_to("write", path_, errno);
  if (struct stat old{}; stat(target_.c_str(), &old) == 0) {
    // Not every user may give a file away, and not every file system has permissions.
    std::ignore = fchown(fileno(stream_), old.st_uid, old.st_gid);
    std::ignore = fchmod(fileno(stream_), old.st_mode & ALLPERMS);
  }
}

OutputFile::~OutputFile() {
  if (stream_ != nullptr) CloseFile()(stream_);
  if (std::error_code ignored; has_draft()) fs::remove(draft_, ignored);
}

void OutputFile::write(std::string_view content) {
  if (std::fwrite(content.data(), 1, content.size(), stream_) != content.size())
    fail_to("write", path_, errno);
}

void OutputFile::finish() {
  if (std::fclose(std::exchange(stream_, nullptr)) != 0 ||
      (has_draft() && std::rename(draft_.c_str(), target_.c_str()) != 0))
    fail_to("write", path_, errno);
  draft_.clear();
}

void write_file(const fs::path& path, std::string_view content) {
  OutputFile file(path);
  file.write(content);
  file.finish();
}

fs::path installation_root() {
  return fs::read_symlink("/proc/self/exe").parent_path().parent_path();
}

fs::path data_folder() { return installation_root() / "share" / "tensorcheck"; }

}  // namespace tensorcheck
