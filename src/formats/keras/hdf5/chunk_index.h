#pragma once

#include <optional>
#include <vector>

#include "formats/keras/hdf5/elements.h"

// Where the chunks of a dataset lie. HDF5 has six kinds of index for that.
namespace tensorferry::keras::hdf5 {

struct Chunk {
  /// Along each axis, how many chunks come before it.
  std::vector<uint64_t> position;
  Address address = kUndefined;
  /// Unset if the dataset has no filters.
  std::optional<uint64_t> size;
  /// A bit for each filter that was not applied to it.
  uint32_t skipped_filters = 0;
};

struct Chunks {
  Ints shape;
  /// Without those that were never written.
  std::vector<Chunk> written;
};

/// `layout` is the rest of a layout message of this version, after its class.
Chunks read_chunk_index(Storage& storage, Cursor layout, int version, const Dataspace& space);

}  // namespace tensorferry::keras::hdf5
