#pragma once

#include <string_view>
#include <vector>

#include "formats/keras/hdf5/object_header.h"

// An object's links and attributes, in whichever way it stores them.
namespace tensorferry::keras::hdf5 {

struct Link {
  /// A soft link holds a path, and an external one a file's name too.
  enum Kind { kHard, kSoft, kExternal };

  std::string_view name;
  Kind kind = kHard;
  /// Of a hard link.
  Address object = kUndefined;
};

struct Attribute {
  std::string_view name;
  /// Its type or its shape lies elsewhere.
  bool is_shared;
  Cursor datatype;
  Cursor dataspace;
  Cursor data;
};

std::vector<Link> links_of(Storage& storage, const ObjectHeader& group);
std::vector<Attribute> attributes_of(Storage& storage, const ObjectHeader& object);

}  // namespace tensorferry::keras::hdf5
