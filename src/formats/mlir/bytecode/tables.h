#pragma once

#include "formats/mlir/bytecode/cursor.h"

namespace tensorferry::mlir {

inline constexpr std::string_view kBytecodeMagic = "ML\xefR";

/// The version of the bytecode that brought each change to its layout.
enum BytecodeVersion : uint8_t {
  kHasDialectVersions = 1,
  kHasNestedSections = 2,
  kHasUseListOrders = 3,
  kOmitsUnknownLocations = 4,
  kHasProperties = 5,
  kNewestBytecode = 6,
};

/// What a bytecode file lists for its ops to refer to, as views into it.
struct BytecodeTables {
  struct OpName {
    std::string_view dialect;
    std::string_view name;
    /// If not, its properties are one attribute.
    bool was_registered = true;
  };
  /// An attribute or a type.
  struct Entry {
    std::string_view dialect;
    std::string_view data;
    /// If not, the data is the text of it.
    bool is_encoded = false;
  };

  uint64_t version = 0;
  std::vector<std::string_view> strings;
  std::vector<OpName> op_names;
  std::vector<Entry> attributes;
  std::vector<Entry> types;
  std::vector<std::string_view> properties;
  std::string_view ops;
};

/// Throws Damage, or a Refusal for a version that is newer than we know.
BytecodeTables read_tables(std::string_view file);

struct Section {
  uint8_t id;
  std::string_view data;
};
/// The one that `cursor`, which runs through `file`, has come to.
Section read_section(Cursor& cursor, std::string_view file);

}  // namespace tensorferry::mlir
