#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "formats/common/unpacking.h"
#include "ir/tensor.h"

// Reads what h5py writes, after the HDF5 File Format Specification 3.0.
namespace tensorferry::keras::hdf5 {

/// Gives an attribute or a dataset. Data that lies in one piece stays a view into the file. Throws
/// Damage or Unsupported.
using Array = std::function<Tensor()>;

/// A group or a dataset.
struct Object {
  std::map<std::string, Array> attributes;
  /// Empty for a group.
  Array data;
};

/// By path, as in "/layers/dense/vars/0". The root's is "".
using Objects = std::map<std::string, Object>;

bool has_signature(std::string_view content);

/// Walks the whole file, in time and memory that are linear in its size. It follows no link to
/// another path or file. Throws Damage or Unsupported.
Objects read_file(const Bytes& content, std::shared_ptr<Allowance> allowance);

}  // namespace tensorferry::keras::hdf5
