#include "formats/keras/hdf5/object_header.h"

namespace tensorferry::keras::hdf5 {
namespace {

/// A header's first block of messages, and how each message begins.
struct HeaderStart {
  Cursor messages;
  bool is_version_2;
  size_t type_width;
  /// Between a message's flags and its content.
  size_t gap;
};

HeaderStart read_header_start(Storage& storage, Address address) {
  enum Flag { kSizeWidth = 0x03, kHasOrder = 0x04, kHasThresholds = 0x10, kHasTimes = 0x20 };
  if (Cursor fields = storage.at(address); fields.byte() == 1) {
    fields.skip(7);
    const uint64_t size = fields.number(4);
    fields.skip(4);
    return {storage.block(fields, size), false, 2, 3};
  }
  Cursor fields = storage.structure_at(address, "OHDR");
  const uint8_t flags = fields.byte();
  if ((flags & kHasTimes) != 0) fields.skip(16);
  if ((flags & kHasThresholds) != 0) fields.skip(4);
  const uint64_t size = fields.number(size_t{1} << (flags & kSizeWidth));
  return {storage.block(fields, size), true, 1, (flags & kHasOrder) != 0 ? 2U : 0U};
}

Cursor read_continuation(Storage& storage, Cursor message, bool is_version_2) {
  constexpr size_t kChecksumSize = 4;
  Cursor start = storage.at(message.address());
  Cursor block = storage.block(start, message.length());
  if (!is_version_2) return block;
  block.expect("OCHK");
  return block.part(block.left() - kChecksumSize);
}

}  // namespace

ObjectHeader::ObjectHeader(Storage& storage, Address address) {
  constexpr uint8_t kIsShared = 0x02;
  const HeaderStart start = read_header_start(storage, address);
  for (std::vector<Cursor> blocks{start.messages}; !blocks.empty();) {
    Cursor block = blocks.back();
    blocks.pop_back();
    while (block.left() >= start.type_width + 3 + start.gap) {
      const auto type = static_cast<MessageType>(block.number(start.type_width));
      const uint64_t size = block.number(2);
      const bool is_shared = (block.byte() & kIsShared) != 0;
      block.skip(start.gap);
      const Cursor content = block.part(size);
      if (type == MessageType::kContinuation) {
        blocks.push_back(read_continuation(storage, content, start.is_version_2));
      } else if (size > 0) {
        messages_.push_back({type, is_shared, content});
      }
    }
  }
}

std::vector<Cursor> ObjectHeader::all(MessageType type) const {
  std::vector<Cursor> found;
  for (const Message& message : messages_) {
    if (message.type != type) continue;
    if (message.is_shared) throw Unsupported("has HDF5 objects that share a type or a message");
    found.push_back(message.content);
  }
  return found;
}

std::optional<Cursor> ObjectHeader::find(MessageType type) const {
  const std::vector<Cursor> found = all(type);
  return found.empty() ? std::nullopt : std::optional(found.front());
}

Cursor ObjectHeader::get(MessageType type) const {
  const std::optional<Cursor> found = find(type);
  if (!found) damaged("an HDF5 dataset lacks its shape, type or layout");
  return *found;
}

}  // namespace tensorferry::keras::hdf5
