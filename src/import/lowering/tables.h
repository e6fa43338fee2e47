#pragma once

#include "import/common/import.h"

// Hash tables, whose entries lie in an import's state.
namespace tensorferry::lowering {

struct TableKind {
  DType keys;
  /// Of the value for one key.
  Type value;
  /// Otherwise it must be filled before it is read, and keeps its first entries.
  bool is_mutable = false;
  /// Constant keys that mark a place without an entry, among those that it is filled with.
  Values blank_keys;
};

/// The handle of the table of this name, which is made if it is new.
Operand declare_table(Import& import, const std::string& name, const TableKind& kind);

/// What a handle's table holds now.
class Table {
 public:
  Table(Import& import, const Operand& handle);

  [[nodiscard]] Value keys() const { return content_.parts[0]; }
  [[nodiscard]] Value values() const { return content_.parts[1]; }
  /// The last of equal keys counts.
  void fill(Tensor keys, Value values) const;
  /// `otherwise` is one value, or one for each key.
  [[nodiscard]] Value find(Value x, Value otherwise) const;

 private:
  [[nodiscard]] Dims value_shape() const;

  Import& import_;
  Operand handle_;
  Operand content_;
};

}  // namespace tensorferry::lowering
