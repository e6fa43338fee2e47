#include "formats/keras/hdf5/fractal_heap.h"

#include <algorithm>
#include <bit>

#include "formats/keras/hdf5/btree.h"

namespace tensorferry::keras::hdf5 {

FractalHeap::FractalHeap(Storage& storage, Address header) : storage_(storage) {
  const Widths widths = storage.widths();
  Cursor fields = storage.structure_at(header, "FRHP");
  id_size_ = fields.number(2);
  if (fields.number(2) != 0) throw Unsupported("has an HDF5 heap that is compressed");
  fields.skip(1);  // Flags.
  const uint64_t largest_managed = fields.number(4);
  fields.skip(widths.length);
  const Address huge_index = fields.address();
  fields.skip(9 * widths.length + widths.address);  // Free space and statistics.
  columns_ = fields.number(2);
  first_block_size_ = fields.length();
  largest_direct_size_ = fields.length();
  offset_width_ = (fields.number(2) + 7) / 8;
  fields.skip(2);
  root_ = fields.address();
  is_root_direct_ = fields.number(2) == 0;
  if (columns_ == 0 || first_block_size_ == 0 || first_block_size_ > largest_direct_size_ ||
      largest_direct_size_ > UINT32_MAX) {
    damaged("an HDF5 heap has impossible sizes");
  }
  size_width_ = width_for(std::min(largest_direct_size_ - 1, largest_managed));
  if (huge_index == kUndefined) return;
  for (Cursor record : btree_records(storage, huge_index)) {
    const Extent extent{record.address(), record.length()};
    huge_.emplace(record.length(), extent);
  }
}

Cursor FractalHeap::managed_at(uint64_t offset) const {
  const size_t address_width = storage_.widths().address;
  const uint64_t first_row_size = columns_ * first_block_size_;
  Address block = root_;
  // Each turn but the last takes off at least half of the offset.
  for (bool is_direct = is_root_direct_; !is_direct;) {
    const uint64_t row = std::bit_width(offset / first_row_size);
    const uint64_t block_size = first_block_size_ << (row == 0 ? 0 : row - 1);
    if (row > 0) offset -= columns_ * block_size;
    Cursor table = storage_.structure_at(block, "FHIB");
    table.skip(address_width + offset_width_);
    table.skip((row * columns_ + offset / block_size) * address_width);
    block = table.address();
    offset %= block_size;
    is_direct = block_size <= largest_direct_size_;
  }
  Cursor content = storage_.at(block);
  Cursor(content).expect("FHDB");
  content.skip(offset);
  return content;
}

Cursor FractalHeap::object(Cursor& ids) {
  enum Kind { kManaged = 0x00, kHuge = 0x10 };
  Cursor id = ids.part(id_size_);
  const uint8_t kind = id.byte();
  if (kind == kManaged) {
    Cursor content = managed_at(id.number(offset_width_));
    return storage_.block(content, id.number(size_width_));
  }
  const auto found = huge_.find(id.number(id.left()));
  if (kind != kHuge || found == huge_.end()) damaged("an object is missing from its HDF5 heap");
  Cursor content = storage_.at(found->second.address);
  return storage_.block(content, found->second.size);
}

}  // namespace tensorferry::keras::hdf5
