#include "training/watch/hooks/secrets.hpp"

#include <regex>

namespace tensorcheck::training::watch {
namespace {

/// Longer words are cut, since std::regex needs stack in proportion to the length of a match.
constexpr std::size_t longest_word = 2000;

struct Patterns {
  /// The name of a secret. `--max-tokens` and `--tokenizer` do not match.
  std::string name =
      R"([\w.-]*?(?:(?:secret|passw(?:or)?d|passphrase|credential|(?:api|access|private)[_-]?key)[\w.-]*)"
      R"(|key|token|pwd|pass|auth|authorization|cookie|dsn|sig|signature|webhook(?:[_-]url)?))";
  std::string start = R"((?:^|[^\w.-]))";
  std::string value =
      R"((?:(?:bearer|basic|token) +)?(?:"(?:[^"\\]|\\.)*"?|'[^']*'?|(?:\\.|[^\s"'])+)+)";

  std::regex flag{"-" + name, std::regex::icase};
  std::regex assignment{"^(" + name + R"(=)[^]*)", std::regex::icase};
  std::regex in_text{"(" + start + "(?:" + name + R"(\\?["']?\s*[=:]\s*|-)" + name +
                         R"((?:\s|\\\n)+|bearer\s+)))" + value,
                     std::regex::icase};
  std::regex in_address{R"((://)(?:[^/\s:]*:\S*|[^/\s]*)@)"};
  std::regex webhook{R"((://\S*?hook[^/\s]*/)[^\s"']+)"};
  std::regex by_shape{
      "(" + start +
      R"()(?:hf_[A-Za-z0-9]{30,}|(?:sk-|gh[pousr]_|github_pat_|glpat-|xox[abp]-|AKIA|eyJ)[\w.-]+))"};
};

}  // namespace

std::vector<std::string> without_secrets(const std::vector<std::string>& words) {
  static const Patterns patterns;
  std::vector<std::string> shown;
  bool is_value = false;
  for (const std::string& whole : words) {
    std::string word = whole.substr(0, longest_word);
    const bool is_flag = std::regex_match(word, patterns.flag);
    // If the word is a shell command such as `HF_TOKEN=x python train.py`, this hides all after the
    // `=`. That is more than needed, but safe.
    word = std::regex_replace(word, patterns.assignment, "$1***");
    word = std::regex_replace(word, patterns.in_address, "$1***@");
    word = std::regex_replace(word, patterns.webhook, "$1***");
    word = std::regex_replace(word, patterns.in_text, "$1***");
    word = std::regex_replace(word, patterns.by_shape, "$1***");
    if (whole.size() > longest_word) word += "...";
    shown.push_back(is_value && !word.starts_with("--") ? "***" : word);
    is_value = is_flag;
  }
  return shown;
}

}  // namespace tensorcheck::training::watch
