#include "import/stablehlo/program.h"

#include <cctype>

namespace tensorferry::stablehlo {
namespace {

/// JAX's names of ops open with the functions that it traced: "jit(f)/jit(main)/Dense_0/add".
std::string_view without_traces(std::string_view name) {
  constexpr int kMostTraces = 2;
  for (int i = 0; i < kMostTraces && name.starts_with("jit("); ++i) {
    const size_t end = name.substr(0, 128).find(")/");
    if (end != name.npos) name.remove_prefix(end + 2);
  }
  return name;
}

}  // namespace

std::string plain_name(std::string_view text) {
  constexpr size_t kLongestName = 200;
  std::string name;
  // The end of a path tells most.
  for (const char letter : text.substr(text.size() - std::min(text.size(), kLongestName))) {
    const bool is_plain =
        std::isalnum(static_cast<unsigned char>(letter)) != 0 ||
        std::string_view(name.empty() ? "_." : "_./-").find(letter) != std::string_view::npos;
    if (is_plain || (letter != ')' && !name.empty())) name += is_plain ? letter : '_';
  }
  return name;
}

Program::Program(mlir::StoredModule module) : module_(std::move(module)) {
  for (const auto& [name, function] : module_.functions) {
    NameCounts counts{{std::string(kArgument), 1}, {std::string(kReturn), 1}};
    name_ops(function.body, counts);
  }
}

void Program::name_ops(const mlir::StoredRegion& region, NameCounts& counts) {
  for (const mlir::StoredOp& op : region.ops) {
    std::string stem = plain_name(without_traces(op.location.name));
    if (stem.empty()) stem = plain_name(op.name.substr(op.name.substr(0, 16).find('.') + 1));
    std::string name = stem;
    while (!counts.emplace(name, 1).second) name = fmt::format("{}_{}", stem, counts[stem]++);
    names_.emplace(&op, std::move(name));
    for (const mlir::StoredRegion& inner : op.regions) name_ops(inner, counts);
  }
}

}  // namespace tensorferry::stablehlo
