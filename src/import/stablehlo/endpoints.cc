#include "import/stablehlo/endpoints.h"

#include <algorithm>
#include <cctype>

#include "formats/mlir/attributes.h"
#include "import/stablehlo/input_sizes.h"
#include "import/stablehlo/numbers.h"

namespace tensorferry::stablehlo {
namespace {

/// "a.b.0" for "a['b'][0]".
std::string dotted(std::string_view path) {
  std::string name;
  for (const char letter : path.substr(0, 1024)) {
    if (letter == '[' || letter == '.') {
      if (!name.empty()) name += '.';
    } else if (letter != ']' && letter != '\'' && letter != '"') {
      name += letter;
    }
  }
  return plain_name(name);
}

/// `path` may open with one of JAX's words for a whole tree. What then opens with a number, or is
/// nothing, goes behind `stem`.
std::string name_from_path(std::string_view path, std::string_view stem, size_t number) {
  for (const std::string_view root : {"args", "kwargs", "result"}) {
    const std::string_view rest = path.starts_with(root) ? path.substr(root.size()) : "?";
    if (rest.empty() ? stem == "output" : rest[0] == '[' || rest[0] == '.') path = rest;
  }
  const std::string name = dotted(path);
  if (name.empty()) return fmt::format("{}_{}", stem, number);
  const bool is_number = std::isdigit(static_cast<unsigned char>(name.front())) != 0;
  return is_number ? fmt::format("{}_{}", stem, name) : name;
}

/// The name in the location of each argument. With open sizes, JAX's `main` has none, but the
/// function that it passes them on to has.
std::vector<std::string_view> argument_paths(const mlir::StoredModule& module,
                                             const mlir::StoredRegion& body) {
  std::unordered_map<mlir::ValueId, std::string_view> passed_as;
  for (const mlir::StoredOp& op : body.ops) {
    const mlir::StoredFunction* callee = mlir::callee_of(module, op);
    for (size_t i = 0; callee != nullptr && i < op.operands.size(); ++i) {
      passed_as[op.operands[i]] = callee->body.argument_names[i];
    }
  }
  std::vector<std::string_view> paths = body.argument_names;
  for (size_t i = 0; i < paths.size(); ++i) {
    if (paths[i].empty()) paths[i] = passed_as[body.arguments[i]];
  }
  return paths;
}

class UniqueNames {
 public:
  /// The name that we wrote ourselves, or else `otherwise`.
  std::string take(const mlir::Attributes& attributes, const std::string& otherwise) {
    const auto* written = mlir::find_as<std::string>(attributes, "tensorferry.name");
    const std::string stem = written && !written->empty() ? written->substr(0, 1024) : otherwise;
    std::string name = stem;
    while (!counts_.emplace(name, 1).second) name = fmt::format("{}_{}", stem, counts_[stem]++);
    return name;
  }

 private:
  std::unordered_map<std::string, int> counts_;
};

}  // namespace

std::string input_path(size_t number) { return fmt::format("(input):{}", number); }

std::string output_path(size_t number) { return fmt::format("{}:{}", Program::kReturn, number); }

Plan endpoints_of(const Program& program, const Entry& entry,
                  const std::vector<mlir::Exported::Argument>& arguments) {
  const mlir::StoredFunction& function = entry.function();
  const std::vector<InputSizes> sizes = input_sizes(program, function);
  const std::vector<std::string_view> paths = argument_paths(program.module(), function.body);
  Plan plan;
  UniqueNames input_names;
  size_t kept = 0;
  const auto add_next_kept = [&](std::string_view path_in_tree) {
    const int64_t i = entry.inputs()[kept];
    const std::string name =
        name_from_path(paths[i].empty() ? path_in_tree : paths[i], "input", kept);
    plan.inputs.push_back({.name = input_names.take(*function.argument_attributes[i], name),
                           .tensor = input_path(kept++),
                           .type = stored_element(entry.argument_type(i)),
                           .sizes = sizes[i].sizes,
                           .least_sizes = sizes[i].least});
  };
  for (const mlir::Exported::Argument& argument : arguments) {
    if (argument.is_kept && kept < entry.inputs().size()) {
      add_next_kept(argument.path);
    } else if (argument.type.held) {
      // The function does not use it, but its callers pass it.
      const std::string name = input_names.take({}, name_from_path(argument.path, "input", 0));
      plan.inputs.push_back(
          {name, "(unused) " + name, argument.type, to_size_specs(argument.shape)});
    }
  }
  while (kept < entry.inputs().size()) add_next_kept("");

  UniqueNames output_names;
  for (const int64_t i : entry.outputs()) {
    const mlir::Attributes& attributes = *function.result_attributes[i];
    const auto* path = mlir::find_as<std::string>(attributes, "jax.result_info");
    const size_t number = plan.outputs.size();
    const std::string name = name_from_path(path ? std::string_view(*path) : "", "output", number);
    plan.outputs.push_back({output_names.take(attributes, name), output_path(number)});
  }
  return plan;
}

}  // namespace tensorferry::stablehlo
