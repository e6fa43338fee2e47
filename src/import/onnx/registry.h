#pragma once

#include "import/onnx/source_node.h"

namespace tensorferry::onnx {

/// Turns one node into IR. It may return a Value, an Operand, Values or Operands, and may leave
/// out the last results if the node does not want them.
using Translator = TranslatorOf<SourceNode>;

/// What the importer must know about an op besides its translator.
struct OpTraits {
  /// Attributes that need not be read, as they change no more than the rounding or the speed.
  std::vector<std::string_view> harmless;
  /// Earlier opsets mean something else by it.
  int64_t since = 1;
  /// It takes integers of 2 and 4 bits; see `narrow_operand`.
  bool takes_narrow = false;
};

struct OpEntry {
  Translator translate;
  OpTraits traits;

  /// Refuses what the translator did not read, and an opset of the `domain` that it does not know.
  [[nodiscard]] Operands apply(const SourceNode& node, std::string_view domain) const;
};

/// The ops that we read, by `qualified_name`.
class Registry {
 public:
  void add(std::string_view name, Translator translate, OpTraits traits = {});
  /// Null for any other.
  [[nodiscard]] const OpEntry* find(std::string_view name) const;
  [[nodiscard]] const std::map<std::string_view, OpEntry>& all() const { return entries_; }

 private:
  std::map<std::string_view, OpEntry> entries_;
};

const Registry& registry();

/// "Conv" in the default domain, and "com.microsoft.Gelu" in another.
std::string qualified_name(const StoredNode& node);

Refusal refusal_of_unknown(const StoredNode& node);

}  // namespace tensorferry::onnx
