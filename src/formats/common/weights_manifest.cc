#include "formats/common/weights_manifest.h"

#include <cmath>
#include <cstring>
#include <filesystem>
#include <set>

#include "formats/common/damage.h"
#include "formats/common/json.h"
#include "formats/common/stored_shape.h"
#include "support/files.h"
#include "support/links.h"
#include "support/paths.h"

namespace tensorferry {
namespace {

/// The weights of a group lie end to end in its files, which are cut anywhere. This hands out their
/// bytes as if they were one.
class Shards {
 public:
  void add(const std::string& path) {
    const Bytes& content = rest_.emplace_back(map_file(path));
    reject_placeholder_content(path, content.view());
    left_ += content.size();
  }

  [[nodiscard]] size_t left() const { return left_; }

  /// Only what spans two files is copied.
  Bytes take(uint64_t count) {
    if (count > left_) damaged("its weight files are too short for the weights that it lists");
    left_ -= count;
    std::string joined;
    while (joined.size() < count) {
      Bytes& shard = rest_[current_];
      const Bytes piece = shard.share(shard.view().substr(0, count - joined.size()));
      shard = shard.share(shard.view().substr(piece.size()));
      if (shard.size() == 0) ++current_;
      if (piece.size() == count) return piece;
      joined += piece.view();
    }
    return Bytes(std::move(joined));
  }

 private:
  std::vector<Bytes> rest_;
  size_t current_ = 0;
  size_t left_ = 0;
};

DType weight_dtype(const std::string& name) {
  for (int number = 0; number <= static_cast<int>(DType::kString); ++number) {
    if (name_of(static_cast<DType>(number)) == name) return static_cast<DType>(number);
  }
  damaged("a weight has the dtype '{}'", name);
}

Tensor take_tensor(DType dtype, const Ints& shape, Shards& shards) {
  const uint64_t count = element_count(shape);
  if (dtype != DType::kString) return {dtype, shape, shards.take(count * size_of(dtype))};
  std::vector<std::string> strings;
  while (strings.size() < count) {
    uint32_t length = 0;
    std::memcpy(&length, shards.take(sizeof length).data(), sizeof length);
    strings.emplace_back(shards.take(length).view());
  }
  return Tensor::of_strings(shape, std::move(strings));
}

/// A stored integer q stands for q * scale + min.
Tensor dequantized(const Tensor& stored, DType dtype, const Json& quantization) {
  if (stored.dtype() == DType::kString) damaged("a weight of string is used as numbers");
  Reals reals = stored.reals();
  if (is_integer(stored.dtype())) {
    const double scale = quantization.at("scale");
    const double min = quantization.at("min");
    for (double& real : reals) {
      real = real * scale + min;
      if (dtype == DType::kI32) real = std::floor(real + 0.5);
    }
  }
  return Tensor::of_reals(dtype, stored.shape(), reals);
}

ManifestWeight take_weight(const Json& entry, Shards& shards) {
  const std::string name = entry.at("name");
  const std::string dtype = entry.at("dtype");
  Ints shape;
  for (const Json& size : entry.at("shape")) shape.push_back(integer_in(size));
  shape = checked_shape(std::move(shape));
  if (const Json& quantization = json_member(entry, {"quantization"}); !quantization.is_null()) {
    if (dtype != "float32" && dtype != "int32") {
      damaged("weight '{}' is quantized, but of {}", name, dtype);
    }
    const Tensor stored = take_tensor(weight_dtype(quantization.at("dtype")), shape, shards);
    return {name, dequantized(stored, weight_dtype(dtype), quantization)};
  }
  if (dtype != "complex64") return {name, take_tensor(weight_dtype(dtype), shape, shards)};
  shape.push_back(2);
  return {name, take_tensor(DType::kF32, shape, shards), true};
}

std::string shard_path(const std::string& model_file, const std::string& name) {
  std::string path =
      std::filesystem::path(model_file).replace_filename(name).lexically_normal().string();
  if (!is_in_folder_of(model_file, path)) {
    throw FileError(
        fmt::format("'{}' names the weight file '{}', which is outside its folder; move the file "
                    "there, in place of any link, and correct its path in weightsManifest",
                    model_file, name));
  }
  if (is_hidden(std::filesystem::path(name).lexically_normal())) {
    damaged("it takes weights from the hidden file '{}'", name);
  }
  return path;
}

}  // namespace

ManifestWeights read_manifest(const std::string& model_file, const Json& manifest) {
  return reading_json([&] {
    ManifestWeights read;
    std::set<std::string> listed;
    for (const Json& group : manifest) {
      Shards shards;
      for (const std::string name : group.at("paths")) {
        const std::string& path = read.files.emplace_back(shard_path(model_file, name));
        if (!listed.insert(path).second) damaged("it lists '{}' twice", name);
        shards.add(path);
      }
      for (const Json& entry : group.at("weights")) {
        ManifestWeight weight = take_weight(entry, shards);
        if (json_member(entry, {"group"}) != "optimizer") read.weights.push_back(std::move(weight));
      }
      if (shards.left() > 0) damaged("its weight files are too long for the weights that it lists");
    }
    return read;
  });
}

}  // namespace tensorferry
