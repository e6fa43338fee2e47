#include "formats/tf/checkpoint/paths.h"

#include <algorithm>
#include <set>

#include "formats/common/damage.h"
#include "formats/common/wire.h"
#include "formats/tf/checkpoint/table.h"
#include "formats/tf/fields.h"
#include "formats/tf/text/format.h"
#include "support/files.h"
#include "support/links.h"
#include "support/paths.h"
#include "support/text.h"

namespace tensorferry::tf {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kIndexSuffix = ".index";
constexpr std::string_view kDataSuffix = ".data";

struct ShardName {
  std::string stem;
  int64_t count;
};

// A `checkpoint` file writes question marks for the shard's number.
std::optional<ShardName> parse_shard_name(std::string_view path) {
  constexpr std::string_view kPattern = "-#####-of-#####";
  constexpr size_t kDigits = 5;
  if (path.size() < kPattern.size()) return std::nullopt;
  const std::string_view stem = path.substr(0, path.size() - kPattern.size());
  const auto fits = [](char letter, char wanted) {
    return wanted == '#' ? letter == '?' || (letter >= '0' && letter <= '9') : letter == wanted;
  };
  if (!std::ranges::equal(path.substr(stem.size()), kPattern, fits)) return std::nullopt;
  return ShardName{std::string(stem),
                   parse_integer(path.substr(path.size() - kDigits)).value_or(0)};
}

std::vector<std::string> all_shards(const ShardName& name) {
  std::vector<std::string> paths;
  for (int64_t shard = 0; shard < name.count; ++shard) {
    paths.push_back(shard_path(name.stem, shard, name.count));
    if (!is_present(paths.back())) {
      throw FileError(fmt::format("'{}' is missing; a checkpoint needs all its shards side by side",
                                  paths.back()));
    }
  }
  return paths;
}

}  // namespace

std::string index_path(const std::string& prefix) { return prefix + std::string(kIndexSuffix); }

std::string shard_path(const std::string& stem, int64_t shard, int64_t count) {
  return fmt::format("{}-{:05}-of-{:05}", stem, shard, count);
}

std::string prefix_of(const std::string& path) {
  if (path.ends_with(kIndexSuffix)) return path.substr(0, path.size() - kIndexSuffix.size());
  std::optional<ShardName> shard = parse_shard_name(path);
  if (!shard) return path;
  if (shard->stem.ends_with(kDataSuffix))
    shard->stem.resize(shard->stem.size() - kDataSuffix.size());
  return shard->stem;
}

CheckpointPaths checkpoint_paths(const std::string& prefix) {
  const std::string name = fs::path(prefix).filename().string();
  CheckpointPaths paths;
  std::optional<ShardName> v1_shard;
  for (const std::string& path : paths_in(fs::path(prefix).parent_path())) {
    const std::string file_name = fs::path(path).filename().string();
    if (file_name == name || prefix_of(file_name) != name) continue;
    if (const auto shard = parse_shard_name(file_name); shard && shard->stem == name) {
      v1_shard = ShardName{prefix, shard->count};
    } else {
      paths.bundle.push_back(path);
    }
  }
  if (!paths.bundle.empty()) return paths;
  if (is_file(prefix)) {
    paths.v1 = {prefix};
  } else if (v1_shard) {
    paths.v1 = all_shards(*v1_shard);
  }
  return paths;
}

std::vector<std::string> checkpoints_in(const fs::path& folder) {
  std::set<std::string> prefixes;
  for (const std::string& path : paths_in(folder)) {
    const std::string prefix = prefix_of(path);
    if (!is_file(path)) continue;
    if (prefix != path || is_present(path + ".meta") || is_table(map_file(path).view())) {
      prefixes.insert(prefix);
    }
  }
  return {prefixes.begin(), prefixes.end()};
}

std::optional<std::string> recorded_checkpoint(const fs::path& state_file) {
  if (!is_present(state_file) || is_folder(state_file)) return std::nullopt;
  const Bytes text = map_file(state_file);
  if (trim(text.view()).empty() || is_table(text.view())) return std::nullopt;
  reject_foreign_content(state_file.string(), text.view());
  const Bytes state = text_to_wire(state_file.string(), text.view(), FileKind::kCheckpointState);
  std::string recorded =
      prefix_of(std::string(bytes_of(state.view(), CheckpointStateField::kLatest)));
  if (recorded.empty()) return std::nullopt;
  std::ranges::replace(recorded, '\\', '/');
  // The recorded path is often that of the machine that trained, so the folder itself is tried too.
  const fs::path folder = state_file.parent_path();
  for (const fs::path& prefix : {folder / recorded, folder / fs::path(recorded).filename()}) {
    if (stays_beside(state_file, prefix.parent_path()) &&
        !checkpoint_paths(prefix.string()).empty()) {
      return prefix.string();
    }
  }
  constexpr size_t kMostOffered = 5;
  const std::vector<std::string> others = checkpoints_in(folder);
  throw FileError(
      fmt::format("'{}' names {} as the latest, which is not in its folder; copy its files there{}",
                  state_file.string(),
                  is_stored_with(state_file, state_file) ? "'" + recorded + "'" : "a checkpoint",
                  others.empty() ? "" : ", or give one of " + join_some(others, kMostOffered)));
}

}  // namespace tensorferry::tf
