#include "formats/keras/hdf5/storage.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "support/pages.h"

namespace tensorferry::keras::hdf5 {
namespace {

/// A dataset may have several names, and be read under each.
constexpr uint64_t kMostPasses = 4;

}  // namespace

uint64_t Cursor::number_or_undefined(size_t width) {
  const uint64_t value = number(width);
  return std::popcount(value) == 8 * width ? kUndefined : value;
}

void Cursor::expect(std::string_view signature) {
  if (take(signature.size()) != signature) damaged("an HDF5 {} block is missing", signature);
}

Storage::Storage(Bytes content, Widths widths, std::shared_ptr<Allowance> allowance)
    : content_(std::move(content)),
      widths_(widths),
      allowance_(std::move(allowance)),
      block_bytes_left_(kMostPasses * content_.size()) {}

Cursor Storage::at(Address address) const {
  if (address > content_.size()) damaged("an HDF5 address lies outside the file");
  return {content_.view().substr(address), widths_};
}

Cursor Storage::structure_at(Address address, std::string_view signature) const {
  Cursor cursor = at(address);
  cursor.expect(signature);
  cursor.skip(1);
  return cursor;
}

Cursor Storage::block(Cursor& from, uint64_t size) {
  const std::string_view bytes = from.take(size);
  const uint64_t cost = size + 1;
  if (cost > block_bytes_left_) damaged("its HDF5 structures overlap or form a cycle");
  block_bytes_left_ -= cost;
  // The blocks are strewn among the weights, whose pages come into memory with them.
  mark_read(bytes.substr(0, 1));
  return {bytes, widths_};
}

Storage::Collection Storage::read_collection(Address address) {
  const uint64_t header_size = 8 + widths_.length + padding_to_8(widths_.length);
  Cursor header = structure_at(address, "GCOL");
  header.skip(3);
  Cursor start = at(address);
  Cursor objects = block(start, header.length());
  objects.skip(header_size);
  Collection collection;
  while (objects.left() >= header_size) {
    Cursor object = objects.part(header_size);
    const uint64_t index = object.number(2);
    if (index == 0) break;  // The free space.
    object.skip(6);
    const uint64_t size = object.length();
    collection[index] = objects.take(size);
    objects.skip(padding_to_8(size));
  }
  return collection;
}

std::string_view Storage::global_object(Address collection, uint64_t index) {
  if (!collections_.contains(collection)) {
    collections_.emplace(collection, read_collection(collection));
  }
  const Collection& objects = collections_.at(collection);
  if (!objects.contains(index)) damaged("a string is missing from its HDF5 heap");
  return objects.at(index);
}

size_t width_for(uint64_t most) { return std::max<size_t>((std::bit_width(most) + 7) / 8, 1); }

}  // namespace tensorferry::keras::hdf5
