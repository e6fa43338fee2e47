#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "formats/common/element_type.h"
#include "ir/tensor.h"

// A StableHLO module as it was read, in one form for bytecode and text.
//
// Ops have StableHLO's names, as in "stablehlo.add", whatever VHLO's version of them was. So have
// their attributes, but those that are structs, such as `dimension_numbers`, are spread out into
// their fields. The case of an enumeration is a string, as in "LT".
namespace tensorferry::mlir {

/// How the integers of a tensor stand for reals.
struct Quantization {
  DType storage = DType::kI8;
  int64_t lowest = 0;
  int64_t highest = 0;
  Reals scales;
  Ints zero_points;
  /// No value if the whole tensor has one scale.
  std::optional<int64_t> axis;
};

struct StoredType {
  enum class Kind { kElement, kTensor, kToken, kTuple, kNone, kOther };

  Kind kind = Kind::kOther;
  /// For a quantized type, that of the reals. For kOther, it only has a name.
  ElementType element;
  /// No value for an unknown rank; -1 for an open size.
  std::optional<Ints> shape;
  const Quantization* quantization = nullptr;
  /// Of a tuple. No value of a module has such a type: it has been replaced by its members.
  std::vector<const StoredType*> members;
};

/// A dense constant.
struct Elements {
  const StoredType* type = nullptr;
  /// In the type's shape, or a scalar if all are equal. A complex one has a last axis of 2 more.
  Tensor values;
};

/// What we cannot read. That matters only if a translator asks for it.
struct Unreadable {
  std::string what;
};

struct Attribute;
using AttributeList = std::vector<const Attribute*>;
using Attributes = std::map<std::string, const Attribute*, std::less<>>;

/// A boolean is an integer, and a symbol is a string.
struct Attribute {
  std::variant<Unreadable, int64_t, double, std::string, Elements, AttributeList, Attributes,
               const StoredType*>
      content;

  /// Null if it holds something else.
  template <typename Content>
  [[nodiscard]] const Content* as() const {
    return std::get_if<Content>(&content);
  }
};

/// Where the program that was exported made an op. Either part may be empty.
struct Location {
  /// As in "jit(f)/Dense_0/dot_general".
  std::string_view name;
  std::string_view file;
  int64_t line = 0;
};

/// The place of a value in StoredModule::values.
using ValueId = size_t;
using ValueIds = std::vector<ValueId>;

struct StoredOp;

/// A single block. Its ops use only values that are defined before them, here or further out.
struct StoredRegion {
  ValueIds arguments;
  /// The name in the location of each, or an empty one.
  std::vector<std::string_view> argument_names;
  /// Without the last one, which only returns the `results`.
  std::vector<StoredOp> ops;
  ValueIds results;
};

struct StoredOp {
  std::string_view name;
  ValueIds operands;
  ValueIds results;
  Attributes attributes;
  std::vector<StoredRegion> regions;
  Location location;
};

struct StoredFunction {
  StoredRegion body;
  /// One for each of the body's arguments and results, and none null.
  std::vector<const Attributes*> argument_attributes;
  std::vector<const Attributes*> result_attributes;
  bool is_public = true;
};

struct StoredModule {
  // A copy would point into the storage of the original.
  StoredModule() = default;
  StoredModule(StoredModule&&) = default;
  StoredModule& operator=(StoredModule&&) = default;

  std::map<std::string, StoredFunction, std::less<>> functions;
  /// The type of each value.
  std::vector<const StoredType*> values;

  /// What the pointers and views above lead to.
  struct Storage {
    Bytes content;
    std::deque<StoredType> types;
    std::deque<Quantization> quantizations;
    std::deque<Attribute> attributes;
    std::deque<std::string> strings;
  } storage;
};

}  // namespace tensorferry::mlir
