#pragma once

#include <unordered_map>

#include "formats/mlir/assembler.h"
#include "formats/mlir/parser/scanner.h"

namespace tensorferry::mlir {

using StoredTypes = std::vector<const StoredType*>;

/// Parses what ops are made of: types, attributes and locations. An alias may be defined anywhere
/// in the text, and is parsed when it is first used.
class TermParser {
 public:
  explicit TermParser(Assembler& assembler);

  const StoredType* type(Scanner& in);
  /// One type, or any number in parentheses.
  StoredTypes types(Scanner& in);

  const Attribute* attribute(Scanner& in);
  /// Adds an attribute under `name`, or the fields of a struct under their own.
  void named_attribute(Scanner& in, std::string_view name, Attributes& attributes);
  /// Adds the entries between braces.
  void dictionary(Scanner& in, Attributes& attributes);
  /// Adds what `[b, 0, 1, f]x[0, 1, i, o]->[b, 0, 1, f]` says.
  void convolution_layout(Scanner& in, Attributes& attributes);

  /// An empty one unless `loc(...)` is next.
  Location location(Scanner& in);

 private:
  /// `parse` on the definition of an alias, once.
  template <typename Term, typename Parse>
  Term aliased(Scanner& in, std::string_view name,
               std::unordered_map<std::string_view, Term>& known, const Parse& parse) {
    if (const auto found = known.find(name); found != known.end()) return found->second;
    const auto position = alias_positions_.find(name);
    if (position == alias_positions_.end()) in.fail("an alias is not defined");
    Scanner definition(assembler_.content().view(), position->second);
    const Term term = parse(definition);
    return known[name] = term;
  }
  /// `name` with the sigil before it.
  static std::string_view with_sigil(std::string_view name) {
    return {name.data() - 1, name.size() + 1};
  }

  const StoredType* tensor_type(Scanner& in);
  const StoredType* quantized_type(Scanner& in);
  const StoredType* dialect_type(Scanner& in);
  const StoredType* number_type(std::string_view name);

  const Attribute* keyword_attribute(Scanner& in);
  const Attribute* dialect_attribute(Scanner& in);
  const Attribute* number_attribute(Scanner& in);
  Location place(Scanner& in);

  Assembler& assembler_;
  std::unordered_map<std::string_view, size_t> alias_positions_;
  std::unordered_map<std::string_view, const StoredType*> type_aliases_;
  std::unordered_map<std::string_view, const Attribute*> attribute_aliases_;
  std::unordered_map<std::string_view, Location> location_aliases_;
  std::unordered_map<std::string_view, const StoredType*> number_types_;
};

}  // namespace tensorferry::mlir
