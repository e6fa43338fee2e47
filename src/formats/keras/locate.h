#pragma once

#include <optional>
#include <string>
#include <string_view>

// Which files make a model, and what kind they are.
namespace tensorferry::keras {

inline constexpr std::string_view kConfigMember = "config.json";
inline constexpr std::string_view kWeightsMember = "model.weights.h5";
/// Lists the files of weights that are sharded.
inline constexpr std::string_view kShardsMember = "model.weights.json";

struct Location {
  enum Kind { kArchive, kUnpackedArchive, kHdf5, kJson };

  Kind kind;
  /// The file that holds the config.
  std::string file;
};

/// Judges files by their content. Throws FileError.
std::optional<Location> locate_model(const std::string& path);

/// The weights beside a model's JSON: an HDF5 file, or a list of shards. Throws FileError.
std::string weights_beside(const std::string& json_file);

/// The JSON of a model beside a file of weights, if there is one.
std::optional<std::string> json_beside(const std::string& weights_file);

}  // namespace tensorferry::keras
