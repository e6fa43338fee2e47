#include "formats/keras/hdf5/dataset.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "formats/keras/hdf5/chunk_index.h"
#include "formats/keras/hdf5/elements.h"
#include "formats/keras/hdf5/filters.h"
#include "ir/constants/strided.h"
#include "support/addressable.h"

namespace tensorferry::keras::hdf5 {
namespace {

enum LayoutClass { kCompact, kContiguous, kChunked, kVirtual };

/// What an element holds until it is written. Empty means zeros.
std::string_view fill_value(const ObjectHeader& dataset) {
  constexpr uint8_t kHasValue = 0x20;
  std::optional<Cursor> message = dataset.find(MessageType::kFillValue);
  if (!message) return {};
  const bool has_flags = message->byte() >= 3;
  if (!has_flags) message->skip(2);
  const uint8_t defined = message->byte();
  if ((has_flags ? defined & kHasValue : defined) == 0) return {};
  return message->take(message->number(4));
}

std::string filled(Storage& storage, const ObjectHeader& dataset, const Datatype& type,
                   uint64_t size) {
  storage.spend(size);
  std::string content(addressable(size), '\0');
  if (const std::string_view value = fill_value(dataset); value.size() == type.size) {
    for (uint64_t at = 0; at < size; at += type.size) value.copy(&content[at], type.size);
  }
  return content;
}

/// Copies a chunk row by row, but for what reaches over the edges of the whole.
void place_chunk(const Chunk& chunk, const std::string& content, const Ints& chunk_shape,
                 std::string& whole, const Ints& shape, uint64_t width) {
  const Ints strides = strides_of(shape);
  const Ints chunk_strides = strides_of(chunk_shape);
  Ints box;
  int64_t corner = 0;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    // A dataset that shrank may still list it.
    if (chunk.position[axis] > (shape[axis] - 1) / chunk_shape[axis]) return;
    const int64_t start = chunk.position[axis] * chunk_shape[axis];
    box.push_back(std::min(chunk_shape[axis], shape[axis] - start));
    corner += start * strides[axis];
  }
  const int64_t rows = element_count(box) / box.back();
  for (int64_t row = 0; row < rows; ++row) {
    int64_t from = 0;
    int64_t to = corner;
    for (int64_t axis = std::ssize(box) - 2, rest = row; axis >= 0; rest /= box[axis--]) {
      from += rest % box[axis] * chunk_strides[axis];
      to += rest % box[axis] * strides[axis];
    }
    std::memcpy(&whole[to * width], &content[from * width], box.back() * width);
  }
}

Bytes join_chunks(Storage& storage, const ObjectHeader& dataset, const Chunks& chunks,
                  const Datatype& type, const Ints& shape) {
  const Filters filters(dataset.find(MessageType::kFilters));
  const uint64_t size = stored_size(type, chunks.shape);
  std::string whole = filled(storage, dataset, type, stored_size(type, shape));
  for (const Chunk& chunk : chunks.written) {
    const std::string_view stored = storage.at(chunk.address).take(chunk.size.value_or(size));
    storage.spend(std::max<uint64_t>(size, stored.size()));
    place_chunk(chunk, filters.undo(stored, chunk.skipped_filters, addressable(size)), chunks.shape,
                whole, shape, type.size);
  }
  return Bytes(std::move(whole));
}

Bytes stored_elements(Storage& storage, const ObjectHeader& dataset, const Datatype& type,
                      const Dataspace& space) {
  const uint64_t size = stored_size(type, space.shape);
  if (size == 0) return Bytes(std::string());
  Cursor layout = dataset.get(MessageType::kLayout);
  const int version = layout.byte();
  if (version != 3 && version != 4) {
    throw Unsupported(fmt::format("has an HDF5 dataset with a layout of version {}", version));
  }
  switch (layout.byte()) {
    case kCompact:
      return storage.share(layout.part(layout.number(2)).take(size));
    case kContiguous: {
      const Address address = layout.address();
      if (address == kUndefined) return Bytes(filled(storage, dataset, type, size));
      if (layout.length() != size) damaged("the data of an HDF5 dataset does not fit its shape");
      return storage.share(storage.at(address).take(size));
    }
    case kChunked:
      return join_chunks(storage, dataset, read_chunk_index(storage, layout, version, space), type,
                         space.shape);
    default:
      damaged("an HDF5 dataset has an unknown layout");
  }
}

}  // namespace

bool is_stored_elsewhere(const ObjectHeader& dataset) {
  Cursor layout = dataset.get(MessageType::kLayout);
  return dataset.find(MessageType::kExternalFiles) ||
         (layout.byte() >= 4 && layout.byte() == kVirtual);
}

Tensor read_dataset(Storage& storage, const ObjectHeader& dataset) {
  const Dataspace space = read_dataspace(dataset.get(MessageType::kDataspace));
  const Datatype type = read_datatype(dataset.get(MessageType::kDatatype));
  return decode_elements(storage, type, space.shape,
                         stored_elements(storage, dataset, type, space));
}

}  // namespace tensorferry::keras::hdf5
