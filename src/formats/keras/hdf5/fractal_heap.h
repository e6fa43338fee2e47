#pragma once

#include <map>

#include "formats/keras/hdf5/storage.h"

namespace tensorferry::keras::hdf5 {

/// Holds an object's links or attributes, once they are too many or too large for its header.
class FractalHeap {
 public:
  FractalHeap(Storage& storage, Address header);

  /// Takes an object's ID from `ids`.
  Cursor object(Cursor& ids);

 private:
  struct Extent {
    Address address;
    uint64_t size;
  };

  /// Where an offset in the heap lies in the file.
  [[nodiscard]] Cursor managed_at(uint64_t offset) const;

  Storage& storage_;
  size_t id_size_ = 0;
  size_t offset_width_ = 0;
  size_t size_width_ = 0;
  /// The blocks form a table. Those of its first two rows have the first size, and each row after
  /// doubles it. A block that is larger than a direct one is such a table again.
  uint64_t columns_ = 0;
  uint64_t first_block_size_ = 0;
  uint64_t largest_direct_size_ = 0;
  Address root_ = kUndefined;
  bool is_root_direct_ = false;
  /// The objects that lie outside the blocks, by their numbers.
  std::map<uint64_t, Extent> huge_;
};

}  // namespace tensorferry::keras::hdf5
