// The case files of an output folder.
#pragma once

#include <mutex>

#include "properties/search/investigate.hpp"
#include "runner/backends.hpp"
#include "runner/report/report.hpp"

namespace tensorcheck {

/// The `.json` files under a folder, in order, or the one file. Throws an InputError.
std::vector<std::filesystem::path> case_files_in(const std::filesystem::path& path);

class SavedCases {
 public:
  SavedCases(std::filesystem::path out, std::string backend, BackendOptions options);

  /// Tries the backend's failures of earlier runs again, for as long as there is time.
  SearchResult retry(Examiner& examiner, Deadline until);

  /// Prints and saves the first failure of each new fault as it is, so that it outlasts a run that
  /// is killed. Any job may call it.
  void keep_at_once(const Failure& failure, const Declaration& declaration);

  /// Saves a case whose reply broke the protocol. Says how to replay it, or why it was not saved.
  [[nodiscard]] std::string keep_badly_answered(const Case& content) const;

  /// Writes the faults' cases, which replace those that were kept at once. A fault whose case
  /// cannot be written is reported all the same.
  std::vector<FaultReport> save(const std::vector<Fault>& faults, const Declaration& declaration);

 private:
  void retry_file(const std::filesystem::path& file, Examiner& examiner, SearchResult& searched);
  void announce(const Failure& failure, const std::string& remark) const;
  [[nodiscard]] bool is_news(const Failure& failure);
  [[nodiscard]] FaultReport saved(const Fault& fault, const Declaration& declaration) const;

  std::filesystem::path out_;
  std::string backend_;
  BackendOptions options_;
  std::string folder_name_;
  std::mutex mutex_;
  std::set<Failure::Signature> seen_;
  bool has_named_folder_ = false;
  std::set<std::filesystem::path> unshrunk_;  ///< The files that `keep_at_once` has made.
};

}  // namespace tensorcheck
