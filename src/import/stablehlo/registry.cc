#include "import/stablehlo/registry.h"

namespace tensorferry::stablehlo {

// Each file in ops/ has one of these.

void Registry::add(std::string name, Translator translate, OpTraits traits) {
  entries_.emplace(std::move(name), OpEntry{std::move(translate), std::move(traits)});
}

const OpEntry* Registry::find(std::string_view name) const {
  const auto found = entries_.find(name);
  return found == entries_.end() ? nullptr : &found->second;
}

const Registry& registry() {
  static const Registry kRegistry = [] {
    Registry ops;
    return ops;
  }();
  return kRegistry;
}

}  // namespace tensorferry::stablehlo
