#include "formats/keras/hdf5/btree.h"

namespace tensorferry::keras::hdf5 {
namespace {

/// A pointer to a node holds its address, its number of records and, unless the node is a leaf,
/// the number of all records in and below it. The counts are as wide as their largest values.
struct PointerLayout {
  size_t count_width = 0;
  /// By the depth of the node that is pointed to.
  std::vector<size_t> total_widths{0};
};

PointerLayout pointer_layout(uint64_t node_size, uint64_t record_size, uint64_t depth,
                             size_t address_width) {
  constexpr uint64_t kFrame = 10;  // The signature, version, type and checksum.
  constexpr uint64_t kDeepest = 32;
  if (record_size == 0 || node_size < kFrame || depth > kDeepest) {
    damaged("an HDF5 B-tree has impossible sizes");
  }
  uint64_t most_below = (node_size - kFrame) / record_size;
  PointerLayout layout{.count_width = width_for(most_below)};
  while (layout.total_widths.size() < depth) {
    const uint64_t pointer = address_width + layout.count_width + layout.total_widths.back();
    const uint64_t most = (node_size - kFrame - pointer) / (record_size + pointer);
    most_below = (most + 1) * most_below + most;
    layout.total_widths.push_back(width_for(most_below));
  }
  return layout;
}

}  // namespace

std::vector<KeyedChild> btree_children(Storage& storage, Address root, size_t key_size) {
  const size_t address_width = storage.widths().address;
  std::vector<KeyedChild> children;
  for (std::vector<Address> waiting{root}; !waiting.empty();) {
    Cursor node = storage.structure_at(waiting.back(), "TREE");
    waiting.pop_back();
    const bool is_leaf = node.byte() == 0;
    const uint64_t count = node.number(2);
    node.skip(2 * address_width);  // Its siblings.
    for (Cursor entries = storage.block(node, count * (key_size + address_width));
         entries.left() > 0;) {
      const KeyedChild entry{entries.part(key_size), entries.address()};
      if (is_leaf) {
        children.push_back(entry);
      } else {
        waiting.push_back(entry.child);
      }
    }
  }
  return children;
}

std::vector<Cursor> btree_records(Storage& storage, Address header) {
  struct Node {
    Address address;
    uint64_t count;
    uint64_t depth;
  };
  Cursor fields = storage.structure_at(header, "BTHD");
  fields.skip(1);  // The type.
  const uint64_t node_size = fields.number(4);
  const uint64_t record_size = fields.number(2);
  const uint64_t depth = fields.number(2);
  fields.skip(2);  // When to split and to merge.
  const size_t address_width = storage.widths().address;
  const PointerLayout layout = pointer_layout(node_size, record_size, depth, address_width);

  std::vector<Node> waiting{{fields.address(), fields.number(2), depth}};
  if (waiting.front().address == kUndefined) return {};
  std::vector<Cursor> records;
  while (!waiting.empty()) {
    const Node node = waiting.back();
    waiting.pop_back();
    Cursor content = storage.structure_at(node.address, node.depth == 0 ? "BTLF" : "BTIN");
    content.skip(1);
    for (Cursor own = storage.block(content, node.count * record_size); own.left() > 0;) {
      storage.spend(sizeof(Cursor));
      records.push_back(own.part(record_size));
    }
    if (node.depth == 0) continue;
    const size_t total_width = layout.total_widths[node.depth - 1];
    const size_t pointer_size = address_width + layout.count_width + total_width;
    for (Cursor pointers = storage.block(content, (node.count + 1) * pointer_size);
         pointers.left() > 0; pointers.skip(total_width)) {
      waiting.push_back({pointers.address(), pointers.number(layout.count_width), node.depth - 1});
    }
  }
  return records;
}

}  // namespace tensorferry::keras::hdf5
