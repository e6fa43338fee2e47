#pragma once

#include <vector>

#include "formats/keras/hdf5/storage.h"

// The two kinds of array in which a dataset lists its chunks.
namespace tensorferry::keras::hdf5 {

/// Entries that follow each other. Those of an array that are in no run were never set.
struct ArrayRun {
  uint64_t first;
  size_t entry_size;
  Cursor entries;
};

std::vector<ArrayRun> read_fixed_array(Storage& storage, Address header);
std::vector<ArrayRun> read_extensible_array(Storage& storage, Address header);

}  // namespace tensorferry::keras::hdf5
