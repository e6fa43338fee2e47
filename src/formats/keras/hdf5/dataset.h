#pragma once

#include "formats/keras/hdf5/object_header.h"
#include "ir/tensor.h"

namespace tensorferry::keras::hdf5 {

/// Whether its data lies in other files: as their raw bytes, or as a view of their datasets.
bool is_stored_elsewhere(const ObjectHeader& dataset);

Tensor read_dataset(Storage& storage, const ObjectHeader& dataset);

}  // namespace tensorferry::keras::hdf5
