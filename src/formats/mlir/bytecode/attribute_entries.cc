// Each entry opens with a code, which its dialect has given to that kind of attribute.
#include "formats/mlir/bytecode/entries.h"

namespace tensorferry::mlir {
namespace {

enum class BuiltinAttribute : uint8_t {
  kList = 0,
  kDictionary = 1,
  kString = 2,
  kSymbol = 4,
  kType = 6,
  kUnit = 7,
  kInteger = 8,
  kFloat = 9,
  kCallSite = 10,
  kFilePlace = 11,
  kFused = 12,
  kFusedWithMetadata = 13,
  kNamedPlace = 14,
  kArray = 17,
  kElements = 18,
  kFileRange = 22,
};

enum class VhloAttribute : uint8_t {
  kList = 1,
  kBoolean = 2,
  kDictionary = 6,
  kFloat = 8,
  kInteger = 9,
  kString = 14,
  kTensor = 15,
  kType = 17,
};

/// The cases of VHLO's enumerations, by their code.
const std::map<uint64_t, std::vector<std::string_view>>& vhlo_enumerations() {
  static const std::map<uint64_t, std::vector<std::string_view>> kCases = {
      {3, {"EQ", "NE", "GE", "GT", "LE", "LT"}},
      {4, {"NOTYPE", "FLOAT", "TOTALORDER", "SIGNED", "UNSIGNED"}},
      {7, {"FFT", "IFFT", "RFFT", "IRFFT"}},
      {11, {"DEFAULT", "HIGH", "HIGHEST"}},
      {12, {"DEFAULT", "THREE_FRY", "PHILOX"}},
      {13, {"", "UNIFORM", "NORMAL"}},
      {16, {"TRANSPOSE_INVALID", "NO_TRANSPOSE", "TRANSPOSE", "ADJOINT"}},
  };
  return kCases;
}

}  // namespace

Entries::Entries(const BytecodeTables& tables, Assembler& assembler)
    : tables_(tables),
      assembler_(assembler),
      attributes_(tables.attributes.size()),
      types_(tables.types.size()),
      locations_(tables.attributes.size()) {}

const Attribute* Entries::attribute(uint64_t index) {
  const auto& [dialect, data, is_encoded] = entry_of(tables_.attributes, index, "an attribute");
  if (attributes_[index] != nullptr) return attributes_[index];
  const Nesting nesting = assembler_.nest();
  Cursor in(data);
  const Attribute* decoded = nullptr;
  if (is_encoded && dialect == "builtin") decoded = builtin_attribute(in);
  if (is_encoded && dialect == "vhlo") decoded = vhlo_attribute(in);
  if (decoded == nullptr) decoded = assembler_.attribute(Unreadable{"of an unknown kind"});
  return attributes_[index] = decoded;
}

const Attribute* Entries::builtin_attribute(Cursor& in) {
  switch (in.code<BuiltinAttribute>()) {
    case BuiltinAttribute::kList:
      return list(in);
    case BuiltinAttribute::kDictionary:
      return dictionary(in);
    case BuiltinAttribute::kString:
      return string(in);
    case BuiltinAttribute::kSymbol:
      return attribute(in.number());
    case BuiltinAttribute::kType:
      return assembler_.attribute(type(in.number()));
    case BuiltinAttribute::kUnit:
      return assembler_.attribute(int64_t{1});
    case BuiltinAttribute::kInteger:
    case BuiltinAttribute::kFloat:
      return number(in);
    case BuiltinAttribute::kArray: {
      const StoredType* element = type(in.number());
      return elements(assembler_.tensor(element, Ints{static_cast<int64_t>(in.number())}), in);
    }
    case BuiltinAttribute::kElements:
      return elements(type(in.number()), in);
    default:
      return nullptr;
  }
}

const Attribute* Entries::vhlo_attribute(Cursor& in) {
  const auto code = in.code<VhloAttribute>();
  switch (code) {
    case VhloAttribute::kList:
      return list(in);
    case VhloAttribute::kBoolean:
      return assembler_.attribute(int64_t{in.number() != 0});
    case VhloAttribute::kDictionary:
      return dictionary(in);
    case VhloAttribute::kFloat:
    case VhloAttribute::kInteger:
      return number(in);
    case VhloAttribute::kString:
      return string(in);
    case VhloAttribute::kTensor:
      return elements(type(in.number()), in);
    case VhloAttribute::kType:
      return assembler_.attribute(type(in.number()));
  }
  const auto cases = vhlo_enumerations().find(static_cast<uint64_t>(code));
  if (cases == vhlo_enumerations().end()) return nullptr;
  return assembler_.attribute(std::string(entry_of(cases->second, in.number(), "a case")));
}

const Attribute* Entries::list(Cursor& in) {
  return assembler_.attribute(in.list([&] { return attribute(in.number()); }));
}

const Attribute* Entries::dictionary(Cursor& in) {
  Attributes entries;
  for (uint64_t count = in.number(); count > 0; --count) {
    const std::string_view name = text_at(in.number());
    assembler_.count_copy(name.size());
    entries.emplace(name, attribute(in.number()));
  }
  return assembler_.attribute(std::move(entries));
}

const Attribute* Entries::string(Cursor& in) {
  const std::string_view text = entry_of(tables_.strings, in.number(), "a string");
  assembler_.count_copy(text.size());
  return assembler_.attribute(std::string(text));
}

/// Its type, and then its bits: one byte, or else a number.
const Attribute* Entries::number(Cursor& in) {
  const ElementType& element = type(in.number())->element;
  if (!element.held || element.is_complex()) return nullptr;
  const DType dtype = element.dtype();
  const int64_t bits = size_of(dtype) == 1 ? in.byte() : in.signed_number();
  if (is_float(dtype)) return assembler_.attribute(real_with_bits(dtype, bits));
  return assembler_.attribute(Tensor::of_ints(dtype, {}, {bits}).ints().front());
}

const Attribute* Entries::elements(const StoredType* type, Cursor& in) {
  return assembler_.elements(type, assembler_.content().share(in.blob()));
}

std::string_view Entries::text_at(uint64_t index) {
  const auto* text = attribute(index)->as<std::string>();
  if (text == nullptr) damaged("a name is not a string");
  return *text;
}

Location Entries::location(uint64_t index) {
  const auto& [dialect, data, is_encoded] = entry_of(tables_.attributes, index, "a location");
  if (!is_encoded || dialect != "builtin") return {};
  if (!locations_[index]) {
    const Nesting nesting = assembler_.nest();
    Cursor in(data);
    locations_[index] = decode_location(in);
  }
  return *locations_[index];
}

/// The outermost name, and the innermost call.
Location Entries::decode_location(Cursor& in) {
  switch (in.code<BuiltinAttribute>()) {
    case BuiltinAttribute::kCallSite:
      return location(in.number());
    case BuiltinAttribute::kFused:
    case BuiltinAttribute::kFusedWithMetadata:
      return in.number() == 0 ? Location() : location(in.number());
    case BuiltinAttribute::kNamedPlace: {
      const std::string_view name = text_at(in.number());
      const Location inner = location(in.number());
      return {name, inner.file, inner.line};
    }
    case BuiltinAttribute::kFilePlace:
      return {.file = text_at(in.number()), .line = static_cast<int64_t>(in.number())};
    case BuiltinAttribute::kFileRange:
      return {.file = text_at(in.number()),
              .line = in.number() == 0 ? 0 : static_cast<int64_t>(in.number())};
    default:
      return {};
  }
}

}  // namespace tensorferry::mlir
