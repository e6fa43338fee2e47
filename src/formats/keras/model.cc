#include "formats/keras/model.h"

#include <filesystem>
#include <set>
#include <utility>

#include "formats/common/archive.h"
#include "formats/common/weights_manifest.h"
#include "formats/keras/config.h"
#include "formats/keras/h5_format.h"
#include "formats/keras/locate.h"
#include "formats/keras/python_json.h"
#include "formats/keras/weights.h"
#include "support/files.h"
#include "support/links.h"
#include "support/paths.h"

namespace tensorferry::keras {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void reject_weights_alone(const std::string& path) {
  const std::optional<std::string> json = json_beside(path);
  throw FileError(fmt::format(
      "'{}' holds weights only, no architecture; {}build the model in Python, call load_weights, "
      "and pass it to tensorferry.convert",
      path, json ? fmt::format("if they are those of '{}', give that file, or else ", *json) : ""));
}

/// The folder within an archive that holds its config: "", unless a folder was zipped by hand.
std::optional<std::string> folder_of_config(const Archive& archive) {
  std::vector<std::string> folders;
  for (const std::string& name : archive.names()) {
    if (name == kConfigMember) return "";
    if (fs::path(name).filename() == kConfigMember) {
      folders.push_back(fs::path(name).remove_filename().string());
    }
  }
  if (folders.size() > 1) throw Unsupported("holds several models", "unpack it and give one");
  return folders.empty() ? std::nullopt : std::optional(folders.front());
}

class ModelReader {
 public:
  ModelReader(std::string file, Bytes content)
      : file_(std::move(file)),
        content_(std::move(content)),
        allowance_(std::make_shared<Allowance>(content_.size())),
        model_{.format = "keras", .files = {file_}} {}

  Model read(Location::Kind kind) {
    if (kind == Location::kArchive) read_archive();
    if (kind == Location::kUnpackedArchive) read_members(content_, files_beside());
    if (kind == Location::kHdf5) read_hdf5();
    if (kind == Location::kJson) read_json();
    attach_to_copies(model_.root);
    return std::move(model_);
  }

 private:
  void set_config(Json config, const std::string& version) {
    // Only the JSON of Keras 3 does not tell its version, and it names modules.
    const Version assumed{config.contains("module") ? 3 : 2};
    model_.version = version.empty() ? assumed : parse_version(version);
    model_.root = read_config(std::move(config), model_.version);
  }

  void read_archive() {
    constexpr uint64_t kAlwaysParsed = uint64_t{2} << 20;
    const Archive archive(content_, *allowance_);
    const std::optional<std::string> folder = folder_of_config(archive);
    if (!folder) reject_weights_alone(file_);
    const FindMember find = [&](const std::string& name) {
      std::optional<Bytes> member = archive.find(*folder + name);
      // Once parsed, JSON is many times as large.
      if (member && name.ends_with(".json")) {
        Allowance(content_.size(), kAlwaysParsed).spend(member->size());
      }
      return member;
    };
    read_members(*find(std::string(kConfigMember)), find);
  }

  /// Finds files in the folder of the config.
  FindMember files_beside() {
    return [this](const std::string& name) -> std::optional<Bytes> {
      const fs::path path = fs::path(file_).replace_filename(name).lexically_normal();
      if (!is_present(path)) return std::nullopt;
      Bytes content = map_file(path);
      const bool shows_what_it_is = hdf5::has_signature(content.view());
      if (!(shows_what_it_is ? is_checkpoint_of : is_in_folder_of)(file_, path)) {
        reject_foreign_link(path);
      }
      reject_placeholder_content(path.string(), content.view());
      allowance_->add_file(content.size());
      model_.files.push_back(path.string());
      return content;
    };
  }

  void read_members(const Bytes& config, const FindMember& find) {
    const std::optional<Bytes> metadata = find("metadata.json");
    set_config(parse_python_json(config.view()),
               metadata ? parse_python_json(metadata->view()).at("keras_version") : "");
    if (const std::optional<Bytes> weights = find(std::string(kWeightsMember))) {
      attach(hdf5::read_file(*weights, allowance_), find);
    } else if (const std::optional<Bytes> list = find(std::string(kShardsMember))) {
      attach(read_shards(*list, find), find);
    } else if (find("model.weights.npz")) {
      throw Unsupported("holds pickled weights");
    } else {
      damaged("it lacks {}", kWeightsMember);
    }
  }

  hdf5::Objects read_shards(const Bytes& list, const FindMember& find) {
    const Json index = parse_python_json(list.view());
    std::set<std::string> names;
    // For each group a file, or several.
    for (const Json& files : index.at("weight_map")) {
      for (const Json& name : files)
        names.insert(fs::path(name.get<std::string>()).filename().string());
    }
    hdf5::Objects objects;
    for (const std::string& name : names) {
      const std::optional<Bytes> shard = find(name);
      if (!shard) damaged("its shard '{}' is missing", name);
      objects.merge(hdf5::read_file(*shard, allowance_));
    }
    return objects;
  }

  void attach(const hdf5::Objects& weights, const FindMember& find) {
    if (const std::optional<std::string> groups = find_layer_groups(weights)) {
      attach_layer_groups(model_.root, weights, *groups, /*has_own_config=*/false);
    } else {
      attach_by_path(model_.root, weights, find, model_.version);
    }
  }

  void read_hdf5() {
    const hdf5::Objects file = hdf5::read_file(content_, allowance_);
    const std::optional<std::string> config = text_attribute(file, "", "model_config");
    const std::optional<std::string> groups = find_layer_groups(file);
    if (!config && (groups || file.contains("/layers") || file.contains("/vars"))) {
      reject_weights_alone(file_);
    }
    if (!config) {
      throw FileError(fmt::format("'{}' is an HDF5 file, but holds no Keras model", file_));
    }
    if (!groups) damaged("it has no list of layers with their weights");
    set_config(parse_python_json(*config), text_attribute(file, "", "keras_version").value_or(""));
    attach_layer_groups(model_.root, file, *groups, /*has_own_config=*/true);
  }

  void read_json() {
    Json root = parse_python_json(content_.view());
    Json& topology = root.contains("modelTopology") ? root["modelTopology"] : root;
    const std::string version = text_member(topology, "keras_version");
    const bool is_tfjs = &topology != &root;
    set_config(std::move(topology.contains("model_config") ? topology["model_config"] : topology),
               version);
    if (is_tfjs) return attach_manifest(json_member(root, {"weightsManifest"}));
    const std::string name = fs::path(weights_beside(file_)).filename().string();
    const FindMember find = files_beside();
    const Bytes weights = *find(name);
    reading_file(model_.files.back(), weights.view(), [&] {
      attach(name.ends_with(".json") ? read_shards(weights, find)
                                     : hdf5::read_file(weights, allowance_),
             find);
    });
  }

  void attach_manifest(const Json& manifest) {
    const ManifestWeights stored = read_manifest(file_, manifest);
    std::vector<NamedWeight> weights;
    for (const ManifestWeight& weight : stored.weights) {
      weights.push_back({weight.name, weight.value});
    }
    attach_by_name(model_.root, std::move(weights));
    model_.format = "tfjs_layers";
    model_.files.insert(model_.files.end(), stored.files.begin(), stored.files.end());
  }

  std::string file_;
  Bytes content_;
  std::shared_ptr<Allowance> allowance_;
  Model model_;
};

}  // namespace

bool is_model(const std::string& path) { return locate_model(path).has_value(); }

Model read_model(const std::string& path) {
  const std::optional<Location> location = locate_model(path);
  if (!location) throw FileError(fmt::format("'{}' is no Keras model", path));
  const Bytes content = map_file(location->file);
  return reading_file(location->file, content.view(), [&] {
    try {
      return reading_json(
          [&] { return ModelReader(location->file, content).read(location->kind); });
    } catch (const Unsupported& feature) {
      throw FileError(fmt::format("'{}' {}; {}", path, feature.what(),
                                  feature.cure("save the model again with model.save")));
    }
  });
}

}  // namespace tensorferry::keras
