#include "cli/output_names.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <map>

#include "api/writers.h"
#include "support/paths.h"
#include "xla/xla.h"

namespace tensorferry::cli {
namespace {

namespace fs = std::filesystem;

/// The file or folder that a model is called after, without any extension.
fs::path namesake_of(const std::string& model) {
  fs::path path = fs::absolute(model).lexically_normal();
  const fs::path name = path.filename();
  // Every model of these formats has such a file.
  if (name.empty() || name == "saved_model.pb" || name == "model.json") return path.parent_path();
  return is_folder(path) && path.extension() != ".keras" ? path : path.replace_extension();
}

/// Windows and macOS take names that differ only in capitals for one.
std::string in_lower_case(std::string name) {
  std::ranges::transform(name, name.begin(), [](unsigned char c) { return std::tolower(c); });
  return name;
}

std::vector<std::string> names_of(const std::vector<std::string>& models) {
  std::map<std::string, int> counts;
  for (const std::string& model : models) {
    ++counts[in_lower_case(namesake_of(model).filename().string())];
  }
  std::vector<std::string> names;
  for (const std::string& model : models) {
    const fs::path namesake = namesake_of(model);
    std::string& name = names.emplace_back(namesake.filename().string());
    if (counts[in_lower_case(name)] > 1) {
      name.insert(0, namesake.parent_path().filename().string() + "-");
    }
  }
  return names;
}

}  // namespace

std::vector<std::string> outputs_in(const std::string& folder,
                                    const std::vector<std::string>& models,
                                    const Options& options) {
  const Options settled = settle_runtime(options);
  const std::string ending =
      settled.to == xla::kTarget ? "" : fmt::format(".{}", choose_back_end(settled, {}).extension);
  std::map<fs::path, std::string> sources;
  for (const std::string& model : models) sources.emplace(resolved(model), model);

  std::vector<std::string> outputs;
  std::map<std::string, size_t> takers;
  for (const std::string& name : names_of(models)) {
    const std::string& model = models[outputs.size()];
    const auto [taker, is_free] = takers.emplace(in_lower_case(name), outputs.size());
    const std::string& output = outputs.emplace_back((fs::path(folder) / (name + ending)).string());
    if (!is_free) {
      throw UsageError(
          fmt::format("'{}' and '{}' would both become '{}'; convert one of them alone, with -o",
                      models[taker->second], model, output));
    }
    if (const auto source = sources.find(resolved(output)); source != sources.end()) {
      throw UsageError(
          fmt::format("the result of '{}' would replace the model '{}'; give "
                      "--output-dir another folder",
                      model, source->second));
    }
  }
  return outputs;
}

}  // namespace tensorferry::cli
