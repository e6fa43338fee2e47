#include <algorithm>

#include "formats/common/unpacking.h"
#include "formats/tflite/stored_model.h"
#include "formats/tflite/task_bundle.h"
#include "import/tflite/reader.h"
#include "support/files.h"
#include "support/paths.h"
#include "support/text.h"

namespace tensorferry::tflite {
namespace {

std::string full_name(const BundledFile& file) { return join(file.path, "/"); }

/// A tag is any end of the full name, with or without the extension.
bool has_tag(const BundledFile& file, const std::string& tag) {
  const std::string name = "/" + full_name(file);
  return name.ends_with("/" + tag) || name.ends_with("/" + tag + ".tflite");
}

BundledFile choose_model(const std::string& path, std::vector<BundledFile> models,
                         const std::vector<std::string>& tags) {
  if (models.empty()) throw FileError(fmt::format("'{}' holds no TFLite model", path));
  const std::string names = join_shown(models, full_name);
  std::erase_if(models, [&](const BundledFile& each) {
    return !std::ranges::all_of(tags, [&](const std::string& tag) { return has_tag(each, tag); });
  });
  const auto exact = std::ranges::find(models, join(tags), full_name);
  if (exact != models.end()) return *exact;
  if (models.size() == 1) return models.front();
  throw UsageError(fmt::format(
      "'{}' holds {}; choose one with --tag: {}", path,
      models.empty() ? fmt::format("no model '{}'", join(tags)) : "several models", names));
}

std::vector<BundledFile> read_bundle(const std::string& path) {
  const Bytes content = map_file(path);
  try {
    return files_in_bundle(content);
  } catch (const Damage& damage) {
    throw FileError(
        fmt::format("'{}' is damaged: {}; download or export it again", path, damage.what()));
  } catch (const Unsupported& feature) {
    throw FileError(
        fmt::format("'{}' {}; unpack it and give the model inside", path, feature.what()));
  }
}

}  // namespace

bool is_bundle_file(const std::string& path) { return is_file(path) && is_bundle(map_file(path)); }

std::unique_ptr<Source> open_bundle(const std::string& path, const Options& options,
                                    const EmbeddedOps& tensorflow) {
  const std::vector<BundledFile> files = read_bundle(path);
  std::vector<BundledFile> models = files;
  std::erase_if(models, [](const BundledFile& each) { return !is_model(each.content.view()); });
  const BundledFile model = choose_model(path, std::move(models), options.tags);
  std::vector<std::string> others;
  for (const BundledFile& file : files) {
    if (file.path != model.path) others.push_back(full_name(file));
  }
  constexpr size_t kMostNamed = 6;
  std::string note = fmt::format("the model is the bundle's '{}'", full_name(model));
  if (!others.empty()) note += ", without " + join_some(others, kMostNamed);
  return open_content(model.content,
                      {.format = "tflite", .files = {path}, .notes = {note}, .tags = model.path},
                      options, tensorflow);
}

}  // namespace tensorferry::tflite
