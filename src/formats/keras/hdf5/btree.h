#pragma once

#include <vector>

#include "formats/keras/hdf5/storage.h"

// All of a B-tree's entries, in no order. Nothing is ever looked up by key.
namespace tensorferry::keras::hdf5 {

struct KeyedChild {
  Cursor key;
  Address child;
};

/// Version 1: what the leaves point to.
std::vector<KeyedChild> btree_children(Storage& storage, Address root, size_t key_size);

/// Version 2.
std::vector<Cursor> btree_records(Storage& storage, Address header);

}  // namespace tensorferry::keras::hdf5
