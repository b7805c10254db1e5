// What a build gave for the failing cases of one seed, and its file.
#pragma once

#include "properties/gate/gate.hpp"

namespace tensorcheck {

/// The cases of a run, or of one of its shards.
struct RunPart {
  std::vector<std::string> properties;
  Index shard = 0;  ///< From 0.
  Index shards = 1;

  [[nodiscard]] bool has(const DrawnCase& drawn) const;
};

struct Baseline {
  /// All that decides which cases are drawn, by name. Two runs draw alike if these are equal.
  using Options = std::map<std::string, std::string>;

  struct Entry {
    std::string fault;            ///< As `fault_name` gives it.
    std::optional<double> error;  ///< That of its symptom. None if the result varies.
  };

  /// `cases` is the number for each property, or what else decides it.
  static Options options_of(const Declaration& backend, std::uint64_t seed, std::string cases);

  /// Throws an InputError.
  static Baseline read(const std::filesystem::path& path);

  /// Replaces in the file what this one has checked. The rest stays, if the options are the same.
  /// Several processes may do so at once.
  void write_into(const std::filesystem::path& path) const;

  /// Takes from the other all that it has checked.
  void update(const Baseline& other);

  /// Why it says nothing about that run. Empty if it does.
  [[nodiscard]] std::string why_not_for(const Options& wanted, const RunPart& part) const;

  Options options;
  std::vector<RunPart> checked;
  std::multimap<DrawnCase, Entry> failures;
};

/// The relative error of a symptom that has been through the file.
inline constexpr double stored_precision = 1e-3;

}  // namespace tensorcheck
