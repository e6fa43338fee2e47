#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

// A model's files belong together by their names alone. Everything here throws FileError.
namespace tensorferry::tf {

/// True for a broken link too, so that reading it reports why.
bool is_present(const std::filesystem::path& path);
bool is_folder(const std::filesystem::path& path);
/// Sorted; empty if there is no such folder. The empty path is the working folder.
std::vector<std::string> paths_in(const std::filesystem::path& folder);
/// By their spelling alone.
bool lies_in(const std::filesystem::path& path, const std::filesystem::path& folder);
/// Whether `path`, with its links followed, lies in the folder of the model's graph `file`.
bool is_in_folder_of(const std::filesystem::path& file, const std::filesystem::path& path);
std::optional<std::string> saved_model_file_in(const std::filesystem::path& folder);

std::string index_path(const std::string& prefix);
/// "<stem>-00001-of-00004".
std::string shard_path(const std::string& stem, int64_t shard, int64_t count);

/// The prefix of an index, a data file or a V1 shard. Any other path is its own prefix.
std::string prefix_of(const std::string& path);

struct CheckpointPaths {
  std::vector<std::string> bundle;  // The index and data files that exist.
  std::vector<std::string> v1;      // The single file, or every shard.

  [[nodiscard]] bool empty() const { return bundle.empty() && v1.empty(); }
};
CheckpointPaths checkpoint_paths(const std::string& prefix);

/// The prefixes of all checkpoints in a folder, sorted.
std::vector<std::string> checkpoints_in(const std::filesystem::path& folder);

/// The prefix that a `checkpoint` file names as the latest, if that checkpoint is in its folder.
std::optional<std::string> recorded_checkpoint(const std::filesystem::path& state_file);

}  // namespace tensorferry::tf
