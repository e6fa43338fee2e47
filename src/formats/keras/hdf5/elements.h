#pragma once

#include "formats/keras/hdf5/storage.h"
#include "ir/tensor.h"

// The shape and the type of an attribute or a dataset.
namespace tensorferry::keras::hdf5 {

struct Dataspace {
  /// One without even a scalar has the shape {0}.
  Ints shape;
  /// Negative where a dataset can grow without limit.
  Ints largest_shape;
};

struct Datatype {
  DType dtype = DType::kU8;
  /// Of an element as it is stored.
  uint64_t size = 1;
  bool is_big_endian = false;
  /// For strings: each element refers to the global heap.
  bool is_variable = false;
  /// For strings of a fixed size.
  char padding = '\0';
};

Dataspace read_dataspace(Cursor message);
Datatype read_datatype(Cursor message);

/// The bytes that all the elements are stored in.
uint64_t stored_size(const Datatype& type, const Ints& shape);

/// `stored` has that size.
Tensor decode_elements(Storage& storage, const Datatype& type, const Ints& shape, Bytes stored);

}  // namespace tensorferry::keras::hdf5
