#include "formats/keras/hdf5/chunk_index.h"

#include <algorithm>
#include <utility>

#include "formats/common/stored_shape.h"
#include "formats/keras/hdf5/arrays.h"
#include "formats/keras/hdf5/btree.h"

namespace tensorferry::keras::hdf5 {
namespace {

class ChunkIndex {
 public:
  /// Takes the sizes of a chunk's axes from `layout`, and after them that of an element.
  ChunkIndex(Storage& storage, const Dataspace& space, Cursor& layout, size_t size_width)
      : storage_(storage), space_(space), rank_(space.shape.size()) {
    while (shape_.size() <= rank_) shape_.push_back(layout.number(size_width));
    chunk_size_ = element_count(checked_shape(shape_));
    if (chunk_size_ == 0) damaged("an HDF5 dataset has empty chunks");
    shape_.pop_back();
  }

  Chunks finish() { return {std::move(shape_), std::move(chunks_)}; }

  void read_old_btree(Address root) {
    for (auto [key, address] : btree_children(storage_, root, 8 + 8 * (rank_ + 1))) {
      Chunk chunk{.address = address, .size = key.number(4)};
      chunk.skipped_filters = key.number(4);
      for (const int64_t size : shape_) chunk.position.push_back(key.number(8) / size);
      add(std::move(chunk));
    }
  }

  void read_btree(Address header) {
    for (Cursor record : btree_records(storage_, header)) {
      Chunk chunk = chunk_in(record.part(record.left() - 8 * rank_));
      while (chunk.position.size() < rank_) chunk.position.push_back(record.number(8));
      add(std::move(chunk));
    }
  }

  void read_single(Cursor layout, bool is_filtered) {
    Chunk chunk{.position = std::vector<uint64_t>(rank_)};
    if (is_filtered) {
      chunk.size = layout.length();
      chunk.skipped_filters = layout.number(4);
    }
    chunk.address = layout.address();
    add(std::move(chunk));
  }

  /// All the chunks lie end to end.
  void read_implicit(Address first) {
    Ints counts;
    for (size_t axis = 0; axis < rank_; ++axis) counts.push_back(most_chunks_along(axis));
    const uint64_t count = element_count(checked_shape(std::move(counts)));
    for (uint64_t number = 0; number < count; ++number) {
      add({.position = position_of(number), .address = first + number * chunk_size_});
    }
  }

  void read_array(const std::vector<ArrayRun>& runs) {
    for (auto [number, entry_size, entries] : runs) {
      for (; entries.left() > 0; ++number) {
        Chunk chunk = chunk_in(entries.part(entry_size));
        chunk.position = position_of(number);
        add(std::move(chunk));
      }
    }
  }

 private:
  void add(Chunk chunk) {
    if (chunk.address == kUndefined) return;
    storage_.spend(sizeof chunk + 8 * rank_);
    chunks_.push_back(std::move(chunk));
  }

  /// An address, and for filtered chunks a size, which takes what room is left, and a mask.
  static Chunk chunk_in(Cursor entry) {
    Chunk chunk{.address = entry.address()};
    if (entry.left() > 0) {
      chunk.size = entry.number(entry.left() - 4);
      chunk.skipped_filters = entry.number(4);
    }
    return chunk;
  }

  [[nodiscard]] uint64_t most_chunks_along(size_t axis) const {
    return (std::max<int64_t>(space_.largest_shape[axis], 1) - 1) / shape_[axis] + 1;
  }

  /// Arrays number the chunks of the largest shape by rows, with an unlimited axis as the first.
  [[nodiscard]] std::vector<uint64_t> position_of(uint64_t number) const {
    std::vector<uint64_t> position(rank_);
    size_t slowest = 0;
    for (size_t axis = 0; axis < rank_; ++axis) {
      if (space_.largest_shape[axis] < 0) slowest = axis;
    }
    for (size_t axis = rank_; axis-- > 0;) {
      if (axis == slowest) continue;
      position[axis] = number % most_chunks_along(axis);
      number /= most_chunks_along(axis);
    }
    position[slowest] = number;
    return position;
  }

  Storage& storage_;
  const Dataspace& space_;
  size_t rank_;
  Ints shape_;
  uint64_t chunk_size_ = 0;
  std::vector<Chunk> chunks_;
};

void expect_rank(Cursor& layout, const Dataspace& space) {
  if (space.shape.empty() || layout.byte() != space.shape.size() + 1) {
    damaged("an HDF5 dataset and its chunks differ in rank");
  }
}

}  // namespace

Chunks read_chunk_index(Storage& storage, Cursor layout, int version, const Dataspace& space) {
  enum Flag { kEdgesAreUnfiltered = 0x01, kSingleIsFiltered = 0x02 };
  enum Kind { kSingle = 1, kImplicit, kFixedArray, kExtensibleArray, kBtree };
  if (version == 3) {
    expect_rank(layout, space);
    const Address root = layout.address();
    ChunkIndex index(storage, space, layout, 4);
    if (root != kUndefined) index.read_old_btree(root);
    return index.finish();
  }
  const uint8_t flags = layout.byte();
  if ((flags & kEdgesAreUnfiltered) != 0) throw Unsupported("filters only some of its HDF5 chunks");
  expect_rank(layout, space);
  const size_t size_width = layout.byte();
  ChunkIndex index(storage, space, layout, size_width);
  const uint8_t kind = layout.byte();
  if (kind == kSingle) {
    index.read_single(layout, (flags & kSingleIsFiltered) != 0);
    return index.finish();
  }
  // The index's own header repeats these parameters.
  layout.skip(kind == kFixedArray ? 1 : kind == kExtensibleArray ? 5 : kind == kBtree ? 6 : 0);
  const Address address = layout.address();
  if (address == kUndefined) return index.finish();
  switch (kind) {
    case kImplicit:
      index.read_implicit(address);
      break;
    case kFixedArray:
      index.read_array(read_fixed_array(storage, address));
      break;
    case kExtensibleArray:
      index.read_array(read_extensible_array(storage, address));
      break;
    case kBtree:
      index.read_btree(address);
      break;
    default:
      damaged("an HDF5 dataset has a chunk index of kind {}", kind);
  }
  return index.finish();
}

}  // namespace tensorferry::keras::hdf5
