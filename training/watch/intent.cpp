#include "training/watch/intent.hpp"

namespace tensorcheck::training::watch {

void Intent::declare(const std::string& name, const std::string& value) {
  if (name != "intended") {
    set_convention(conventions, name, value);
    return;
  }
  std::vector<std::string_view> ids;
  for (const Mistake& mistake : all_mistakes()) ids.push_back(mistake.id);
  if (std::ranges::count(ids, value) == 0) throw_unknown_name("mistake", value, ids);
  mistakes.push_back(value);
}

}  // namespace tensorcheck::training::watch
