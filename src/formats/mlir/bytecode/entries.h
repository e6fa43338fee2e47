#pragma once

#include "formats/mlir/assembler.h"
#include "formats/mlir/bytecode/tables.h"

namespace tensorferry::mlir {

/// The attributes, types and locations of a bytecode file, each decoded when it is first asked for.
/// Those of other dialects than VHLO and MLIR's own stay unread. Throws Damage.
class Entries {
 public:
  Entries(const BytecodeTables& tables, Assembler& assembler);

  const Attribute* attribute(uint64_t index);
  const StoredType* type(uint64_t index);
  Location location(uint64_t index);

 private:
  const Attribute* builtin_attribute(Cursor& in);
  const Attribute* vhlo_attribute(Cursor& in);
  const Attribute* list(Cursor& in);
  const Attribute* dictionary(Cursor& in);
  const Attribute* string(Cursor& in);
  const Attribute* number(Cursor& in);
  const Attribute* elements(const StoredType* type, Cursor& in);
  std::string_view text_at(uint64_t index);
  Location decode_location(Cursor& in);

  const StoredType* builtin_type(Cursor& in);
  const StoredType* vhlo_type(Cursor& in);
  const StoredType* ranked_tensor(Cursor& in, bool has_encoding);
  const StoredType* tuple(Cursor& in);
  const StoredType* quantized(Cursor& in, bool is_per_axis);

  const BytecodeTables& tables_;
  Assembler& assembler_;
  std::vector<const Attribute*> attributes_;
  std::vector<const StoredType*> types_;
  std::vector<std::optional<Location>> locations_;
};

}  // namespace tensorferry::mlir
