#include <future>
#include <limits>
#include <map>
#include <mutex>
#include <utility>

#include "formats/common/wire.h"
#include "formats/tf/checkpoint/formats.h"
#include "formats/tf/checkpoint/paths.h"
#include "formats/tf/checkpoint/slices.h"
#include "formats/tf/checkpoint/table.h"
#include "formats/tf/data_type.h"
#include "formats/tf/fields.h"
#include "formats/tf/tensor.h"
#include "support/crc32c.h"
#include "support/files.h"
#include "support/pages.h"
#include "support/paths.h"

namespace tensorferry::tf {
namespace {

/// A tensor's record in the index. One with slices has no data of its own.
struct Entry {
  DataType dtype = DataType::kInvalid;
  std::vector<int64_t> shape;
  uint64_t shard = 0;
  uint64_t offset = 0;
  uint64_t size = 0;
  uint32_t checksum = 0;
  std::vector<Slice> slices;
};

Entry parse_entry(std::string_view message) {
  Entry entry;
  for (Message<BundleEntryField> reader(message); reader.next();) {
    switch (reader.field()) {
      case BundleEntryField::kType:
        entry.dtype = data_type_numbered(reader.integer());
        break;
      case BundleEntryField::kShape:
        entry.shape = parse_full_shape(reader.bytes());
        break;
      case BundleEntryField::kShard:
        entry.shard = reader.integer();
        break;
      case BundleEntryField::kOffset:
        entry.offset = reader.integer();
        break;
      case BundleEntryField::kSize:
        entry.size = reader.integer();
        break;
      case BundleEntryField::kChecksum:
        entry.checksum = reader.fixed32();
        break;
      case BundleEntryField::kSlice:
        entry.slices.push_back(parse_slice(reader.bytes()));
        break;
    }
  }
  return entry;
}

void verify(const Entry& entry, uint32_t crc) {
  if (masked_checksum(crc) != entry.checksum) damaged("the data does not match its checksum");
}

/// In steps, so that a huge tensor is never in memory whole.
uint32_t checksum_of(std::string_view stored) {
  uint32_t crc = 0;
  read_in_steps(stored, [&](std::string_view step) { crc = crc32c(step, crc); });
  return crc;
}

/// A tensor is loaded once for each weight that is cut from it, but read whole only the first time.
class Checksums {
 public:
  uint32_t of(std::string_view stored) {
    std::unique_lock lock(mutex_);
    // The first to ask for the result computes it, and the others wait for that.
    const std::shared_future<uint32_t> checksum =
        known_
            .try_emplace({stored.data(), stored.size()},
                         std::async(std::launch::deferred, checksum_of, stored))
            .first->second;
    lock.unlock();
    return checksum.get();
  }

 private:
  std::mutex mutex_;
  std::map<std::pair<const char*, size_t>, std::shared_future<uint32_t>> known_;
};

std::vector<std::string> read_stored_strings(const Entry& entry, std::string_view stored) {
  const std::vector<uint64_t> lengths = take_string_lengths(stored, element_count(entry.shape));
  // The checksum covers the lengths as plain integers, not as the varints that are stored.
  uint32_t crc = 0;
  for (const uint64_t& length : lengths) {
    const size_t width = length <= std::numeric_limits<uint32_t>::max() ? 4 : 8;
    crc = crc32c({reinterpret_cast<const char*>(&length), width}, crc);
  }
  verify(entry, crc32c(stored, crc));
  take_fixed32(stored);  // A checksum of the lengths alone.
  return split_strings(stored, lengths);
}

TensorData read_data(const Entry& entry, const Bytes& shard, Checksums& checksums) {
  std::string_view rest = shard.view();
  take_bytes(rest, entry.offset);
  const std::string_view stored = take_bytes(rest, entry.size);
  TensorData tensor{.dtype = entry.dtype, .shape = entry.shape};
  if (entry.dtype == DataType::kString) {
    tensor.strings = read_stored_strings(entry, stored);
  } else {
    verify(entry, checksums.of(stored));
    tensor.bytes = shard.share(stored);
  }
  return tensor;
}

Bytes map_part(const std::string& path) {
  if (!is_present(path)) {
    throw FileError(fmt::format(
        "'{}' is missing; a checkpoint needs its index and all its data files side by side", path));
  }
  return map_file(path);
}

class Bundle : public Checkpoint, public std::enable_shared_from_this<Bundle> {
 public:
  explicit Bundle(const std::string& prefix)
      : index_{index_path(prefix), map_part(index_path(prefix))} {
    const int64_t count =
        reading_file(index_.path, index_.content.view(), [&] { return read_index(); });
    for (int64_t shard = 0; shard < count; ++shard) {
      const std::string path = shard_path(prefix + ".data", shard, count);
      shards_.push_back({path, map_part(path)});
    }
  }

  [[nodiscard]] std::optional<SavedTensor> find(std::string_view key) const override {
    if (key.empty()) return std::nullopt;
    return index_.reading(key, [&]() -> std::optional<SavedTensor> {
      const std::optional<Entry> entry = find_entry(key);
      if (!entry) return std::nullopt;
      SavedTensor saved = describe(key, *entry);
      if (!entry->slices.empty()) list_parts(key, *entry, saved);
      return saved;
    });
  }

  [[nodiscard]] std::optional<SavedTensor> find_part(std::string_view key,
                                                     const Slice& slice) const override {
    return index_.reading(key, [&]() -> std::optional<SavedTensor> {
      const std::optional<Entry> part = find_entry(slice_key(key, slice));
      if (!part || !part->slices.empty() || !fits(part->shape, slice)) return std::nullopt;
      return describe(key, *part);
    });
  }

  [[nodiscard]] std::vector<std::string> files() const override {
    std::vector<std::string> paths{index_.path};
    for (const CheckpointFile& shard : shards_) paths.push_back(shard.path);
    return paths;
  }

 private:
  /// Returns the number of shards.
  int64_t read_index() {
    table_ = read_table(index_.content);
    const auto header = table_.find("");
    if (header == table_.end()) damaged("it has no header");
    if (integer_of(header->second.view(), BundleHeaderField::kBigEndian) != 0) {
      throw FileError(fmt::format(
          "'{}' was written on a big-endian machine; load and save it on a little-endian one",
          index_.path));
    }
    return integer_of(header->second.view(), BundleHeaderField::kShardCount);
  }

  [[nodiscard]] std::optional<Entry> find_entry(std::string_view key) const {
    const auto found = table_.find(key);
    if (found == table_.end()) return std::nullopt;
    return parse_entry(found->second.view());
  }

  [[nodiscard]] SavedTensor describe(std::string_view key, const Entry& entry) const {
    const auto load = [self = shared_from_this(), name = std::string(key), entry] {
      return self->load(name, entry);
    };
    return {entry.dtype, entry.shape, load,
            entry.slices.empty() ? std::optional(entry.checksum) : std::nullopt};
  }

  /// Lists none if anything is amiss. Loading the whole then tells what.
  void list_parts(std::string_view key, Entry entry, SavedTensor& whole) const {
    const auto axis = sort_along_one_axis(entry.slices, entry.shape);
    if (!axis) return;
    std::vector<SavedTensor> parts;
    for (const Slice& slice : entry.slices) {
      const std::optional<Entry> part = find_entry(slice_key(key, slice));
      if (!part || part->dtype != entry.dtype || !part->slices.empty() ||
          part->shape != shape_of_slice(slice, entry.shape)) {
        return;
      }
      parts.push_back(describe(key, *part));
    }
    whole.parts = std::move(parts);
    whole.axis = static_cast<int64_t>(*axis);
  }

  [[nodiscard]] TensorData load(std::string_view key, const Entry& entry) const {
    index_.check_loadable(key, entry.dtype);
    return index_.reading(key, [&] {
      if (entry.slices.empty()) return load_stored(key, entry);
      std::vector<Piece> pieces;
      for (const Slice& slice : entry.slices) {
        const std::optional<Entry> part = find_entry(slice_key(key, slice));
        if (!part) damaged("a part of it is missing");
        pieces.push_back({slice, load_stored(key, *part)});
      }
      return join_pieces(entry.dtype, entry.shape, std::move(pieces));
    });
  }

  [[nodiscard]] TensorData load_stored(std::string_view key, const Entry& entry) const {
    if (entry.shard >= shards_.size()) damaged("there is no shard {}", entry.shard);
    if (entry.dtype != DataType::kString &&
        entry.size != uint64_t{element_count(entry.shape)} * size_of(entry.dtype)) {
      damaged("its size does not fit its shape");
    }
    const CheckpointFile& shard = shards_[entry.shard];
    return shard.reading(key, [&] { return read_data(entry, shard.content, checksums_); });
  }

  CheckpointFile index_;
  Table table_;
  std::vector<CheckpointFile> shards_;
  mutable Checksums checksums_;
};

}  // namespace

std::shared_ptr<const Checkpoint> open_bundle(const std::string& prefix) {
  return std::make_shared<Bundle>(prefix);
}

}  // namespace tensorferry::tf
