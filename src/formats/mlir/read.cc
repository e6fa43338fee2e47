#include "formats/mlir/read.h"

#include "formats/mlir/bytecode/ops.h"
#include "formats/mlir/parser/ops.h"
#include "support/text.h"

namespace tensorferry::mlir {

bool is_bytecode(std::string_view content) { return content.starts_with(kBytecodeMagic); }

bool is_module_text(std::string_view content) {
  // Comments and the aliases of locations come first.
  for (content = without_byte_order_mark(content);;) {
    content.remove_prefix(std::min(content.find_first_not_of(" \t\r\n"), content.size()));
    if (!content.starts_with("//") && !content.starts_with('#') && !content.starts_with('!')) break;
    content.remove_prefix(std::min(content.find('\n'), content.size()));
  }
  for (const std::string_view opening : {"module ", "module{", "builtin.module ", "func.func ",
                                         "\"builtin.module\"", "\"func.func\""}) {
    if (content.starts_with(opening)) return true;
  }
  return false;
}

StoredModule read_module(const Bytes& content) {
  Assembler assembler(content);
  if (is_bytecode(content.view())) return assembler.finish(read_bytecode(assembler));
  if (!is_module_text(content.view())) damaged("it is neither MLIR bytecode nor MLIR text");
  return assembler.finish(parse_text(assembler));
}

}  // namespace tensorferry::mlir
