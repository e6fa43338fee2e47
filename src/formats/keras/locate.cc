#include "formats/keras/locate.h"

#include <algorithm>
#include <filesystem>

#include "formats/common/archive.h"
#include "formats/common/json.h"
#include "formats/keras/hdf5/file.h"
#include "support/files.h"
#include "support/paths.h"
#include "support/text.h"

namespace tensorferry::keras {
namespace {

namespace fs = std::filesystem;

/// A zip archive lists its members at its end. One that is cut short has only the first's name.
bool is_keras_archive(std::string_view content) {
  constexpr size_t kFirstName = 30;
  return content.find("metadata.json") == kFirstName ||
         find_from_end(content, "model.weights.") != content.npos;
}

/// A TensorFlow.js graph model has nodes in place of layers.
bool describes_layers(std::string_view content) {
  const auto has = [&](std::string_view text) { return content.find(text) != content.npos; };
  return is_json_object(content) && has(R"("class_name")") && !has(R"("node":)") &&
         (has(R"("layers")") || has(R"("keras_version")") || has(R"("registered_name")"));
}

bool is_json_of_layers(const fs::path& path) {
  return is_file(path) && describes_layers(map_file(path).view());
}

bool is_unpacked_archive(const fs::path& folder) {
  return is_present(folder / kConfigMember) &&
         (is_present(folder / kWeightsMember) || is_present(folder / kShardsMember));
}

std::optional<Location> locate_in_folder(const fs::path& folder) {
  if (is_present(folder / "saved_model.pb")) return std::nullopt;
  if (is_unpacked_archive(folder))
    return {{Location::kUnpackedArchive, (folder / kConfigMember).string()}};
  if (is_json_of_layers(folder / "model.json"))
    return {{Location::kJson, (folder / "model.json").string()}};
  return std::nullopt;
}

std::vector<std::string> siblings(const fs::path& file,
                                  std::initializer_list<std::string_view> extensions) {
  std::vector<std::string> paths = paths_in(file.parent_path());
  std::erase_if(paths, [&](const fs::path& path) {
    return is_hidden(path.filename()) ||
           std::ranges::count(extensions, path.extension().string()) == 0;
  });
  return paths;
}

}  // namespace

std::optional<Location> locate_model(const std::string& path) {
  if (is_folder(path)) return locate_in_folder(path);
  if (!is_file(path)) return std::nullopt;
  const Bytes file = map_file(path);
  const std::string_view content = file.view();
  if (content.starts_with("PK\x03\x04")) {
    return is_keras_archive(content) ? std::optional(Location{Location::kArchive, path})
                                     : std::nullopt;
  }
  if (hdf5::has_signature(content)) return {{Location::kHdf5, path}};
  if (!describes_layers(content)) return std::nullopt;
  const bool is_member = fs::path(path).filename() == kConfigMember &&
                         is_unpacked_archive(fs::path(path).parent_path());
  return {{is_member ? Location::kUnpackedArchive : Location::kJson, path}};
}

std::string weights_beside(const std::string& json_file) {
  const std::string stem = fs::path(json_file).replace_extension().string();
  for (const char* ending : {".weights.h5", ".weights.json", "_weights.h5", ".h5", ".hdf5"}) {
    if (is_present(stem + ending)) return stem + ending;
  }
  const std::vector<std::string> found = siblings(json_file, {".h5", ".hdf5"});
  if (found.size() == 1) return found.front();
  throw FileError(fmt::format(
      "'{}' holds an architecture only, and {}; put its weights beside it as '{}.weights.h5'",
      json_file,
      found.empty() ? "no file of weights is in its folder"
                    : "its weights may be any of " + join_some(found, 3),
      stem));
}

std::optional<std::string> json_beside(const std::string& weights_file) {
  for (const std::string& path : siblings(weights_file, {".json"})) {
    if (is_json_of_layers(path)) return path;
  }
  return std::nullopt;
}

}  // namespace tensorferry::keras
