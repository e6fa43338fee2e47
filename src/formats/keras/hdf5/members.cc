#include "formats/keras/hdf5/members.h"

#include "formats/keras/hdf5/btree.h"
#include "formats/keras/hdf5/fractal_heap.h"

namespace tensorferry::keras::hdf5 {
namespace {

std::string_view before_nul(std::string_view text) { return text.substr(0, text.find('\0')); }

/// The old form of a group: a B-tree of lists of entries, whose names are in a heap.
std::vector<Link> symbol_table_links(Storage& storage, Cursor message) {
  constexpr uint64_t kCachesSoftLink = 2;
  const Widths widths = storage.widths();
  const size_t entry_size = widths.length + widths.address + 24;
  const Address tree = message.address();
  Cursor heap = storage.structure_at(message.address(), "HEAP");
  heap.skip(3);
  const uint64_t names_size = heap.length();
  heap.skip(widths.length);
  const Cursor names = storage.at(heap.address()).part(names_size);

  std::vector<Link> links;
  for (const KeyedChild& leaf : btree_children(storage, tree, widths.length)) {
    Cursor list = storage.structure_at(leaf.child, "SNOD");
    list.skip(1);
    const uint64_t count = list.number(2);
    for (Cursor entries = storage.block(list, count * entry_size); entries.left() > 0;) {
      Cursor entry = entries.part(entry_size);
      Cursor name = names;
      name.skip(entry.length());
      Link link{.name = before_nul(name.rest()), .object = entry.address()};
      storage.block(name, link.name.size());
      if (entry.number(4) == kCachesSoftLink) link.kind = Link::kSoft;
      links.push_back(link);
    }
  }
  return links;
}

Link read_link(Cursor message) {
  enum Flag { kNameWidth = 0x03, kHasOrder = 0x04, kHasKind = 0x08, kHasCharacterSet = 0x10 };
  message.skip(1);
  const uint8_t flags = message.byte();
  const uint8_t kind = (flags & kHasKind) != 0 ? message.byte() : 0;
  if ((flags & kHasOrder) != 0) message.skip(8);
  if ((flags & kHasCharacterSet) != 0) message.skip(1);
  const std::string_view name = message.take(message.number(size_t{1} << (flags & kNameWidth)));
  if (kind == Link::kHard) return {.name = name, .object = message.address()};
  return {.name = name, .kind = kind == Link::kSoft ? Link::kSoft : Link::kExternal};
}

Attribute read_attribute(Cursor message) {
  const uint8_t version = message.byte();
  const bool is_shared = message.byte() != 0 && version > 1;
  const uint64_t name_size = message.number(2);
  const uint64_t datatype_size = message.number(2);
  const uint64_t dataspace_size = message.number(2);
  if (version >= 3) message.skip(1);  // The name's character set.
  const auto field = [&](uint64_t size) {
    return message.part(size + (version == 1 ? padding_to_8(size) : 0));
  };
  return {before_nul(field(name_size).take(name_size)), is_shared, field(datatype_size),
          field(dataspace_size), message};
}

/// How an object stores links or attributes densely: in a heap, with a B-tree that lists them.
struct DenseForm {
  MessageType message;
  MessageType info;
  size_t order_width;
  size_t id_offset;
};

constexpr DenseForm kDenseLinks{MessageType::kLink, MessageType::kLinkInfo, 8, 4};
constexpr DenseForm kDenseAttributes{MessageType::kAttribute, MessageType::kAttributeInfo, 2, 0};

std::vector<Cursor> compact_or_dense(Storage& storage, const ObjectHeader& object,
                                     const DenseForm& form) {
  std::vector<Cursor> messages = object.all(form.message);
  std::optional<Cursor> info = object.find(form.info);
  if (!info) return messages;
  info->skip(1);
  if ((info->byte() & 1) != 0) info->skip(form.order_width);
  const Address heap_address = info->address();
  if (heap_address == kUndefined) return messages;
  FractalHeap heap(storage, heap_address);
  for (Cursor record : btree_records(storage, info->address())) {
    record.skip(form.id_offset);
    messages.push_back(heap.object(record));
  }
  return messages;
}

}  // namespace

std::vector<Link> links_of(Storage& storage, const ObjectHeader& group) {
  if (const auto table = group.find(MessageType::kSymbolTable)) {
    return symbol_table_links(storage, *table);
  }
  std::vector<Link> links;
  for (const Cursor& message : compact_or_dense(storage, group, kDenseLinks)) {
    links.push_back(read_link(message));
  }
  return links;
}

std::vector<Attribute> attributes_of(Storage& storage, const ObjectHeader& object) {
  std::vector<Attribute> attributes;
  for (const Cursor& message : compact_or_dense(storage, object, kDenseAttributes)) {
    attributes.push_back(read_attribute(message));
  }
  return attributes;
}

}  // namespace tensorferry::keras::hdf5
