// Each entry opens with a code, which its dialect has given to that kind of type.
#include <algorithm>

#include "formats/mlir/bytecode/entries.h"

namespace tensorferry::mlir {
namespace {

enum class BuiltinType : uint8_t {
  kInteger = 0,
  kComplex = 9,
  kNone = 12,
  kTensor = 13,
  kEncodedTensor = 14,
  kTuple = 15,
  kUnrankedTensor = 18,
};

enum class VhloType : uint8_t {
  kComplex = 1,
  kTensor = 20,
  kEncodedTensor = 21,
  kToken = 22,
  kTuple = 23,
  kQuantized = 24,
  kUnrankedTensor = 25,
  kQuantizedPerAxis = 30,
  kNone = 33,
};

/// The types that are no more than their code. `index` is taken as int64.
using PlainTypes = std::map<int, ElementType>;

const PlainTypes& builtin_plain_types() {
  using enum DType;
  static const PlainTypes kTypes = {{1, kI64}, {3, kBF16}, {4, kF16}, {5, kF32}, {6, kF64}};
  return kTypes;
}

const PlainTypes& vhlo_plain_types() {
  using enum DType;
  const auto named = [](const char* name) { return ElementType(name); };
  // clang-format off
  static const PlainTypes kTypes = {
      {0, kBool}, {2, kBF16}, {3, kF16}, {4, kF32}, {5, kF64}, {9, kI64},
      {11, kI8}, {12, kI16}, {13, kI32}, {14, kI64}, {16, kU8}, {17, kU16}, {18, kU32}, {19, kU64},
      {10, named("int4")}, {15, named("uint4")}, {31, named("int2")}, {32, named("uint2")},
      {6, named("f8E4M3FN")}, {7, named("f8E5M2")}, {27, named("f8E4M3FNUZ")},
      {28, named("f8E5M2FNUZ")}, {29, named("f8E4M3B11FNUZ")}, {34, named("tf32")},
      {35, named("f8E4M3")}, {36, named("f8E3M4")}, {37, named("f4E2M1FN")},
      {38, named("f6E2M3FN")}, {39, named("f6E3M2FN")}, {40, named("f8E8M0FNU")}};
  // clang-format on
  return kTypes;
}

/// Null for a code that is not among them.
template <typename Code>
const StoredType* plain_type(Assembler& assembler, const PlainTypes& types, Code code) {
  const auto found = types.find(static_cast<int>(code));
  if (found == types.end()) return nullptr;
  const ElementType& element = found->second;
  return element.held ? assembler.element(element) : assembler.other(element.name);
}

}  // namespace

const StoredType* Entries::type(uint64_t index) {
  const auto& [dialect, data, is_encoded] = entry_of(tables_.types, index, "a type");
  if (types_[index] != nullptr) return types_[index];
  const Nesting nesting = assembler_.nest();
  Cursor in(data);
  const StoredType* decoded = nullptr;
  if (is_encoded && dialect == "builtin") decoded = builtin_type(in);
  if (is_encoded && dialect == "vhlo") decoded = vhlo_type(in);
  // Shardy's ops have tokens too, and theirs are StableHLO's own.
  if (dialect == "stablehlo") decoded = assembler_.type({.kind = StoredType::Kind::kToken});
  return types_[index] = decoded != nullptr ? decoded : assembler_.other("unknown");
}

const StoredType* Entries::builtin_type(Cursor& in) {
  const auto code = in.code<BuiltinType>();
  switch (code) {
    case BuiltinType::kInteger: {
      constexpr uint64_t kUnsigned = 2;
      const uint64_t width_and_sign = in.number();
      return assembler_.integer(static_cast<int64_t>(width_and_sign >> 2),
                                (width_and_sign & 3) == kUnsigned);
    }
    case BuiltinType::kComplex:
      return assembler_.complex(type(in.number()));
    case BuiltinType::kNone:
      return assembler_.type({.kind = StoredType::Kind::kNone});
    case BuiltinType::kTensor:
    case BuiltinType::kEncodedTensor:
      return ranked_tensor(in, code == BuiltinType::kEncodedTensor);
    case BuiltinType::kTuple:
      return tuple(in);
    case BuiltinType::kUnrankedTensor:
      return assembler_.tensor(type(in.number()), std::nullopt);
  }
  return plain_type(assembler_, builtin_plain_types(), code);
}

const StoredType* Entries::vhlo_type(Cursor& in) {
  const auto code = in.code<VhloType>();
  switch (code) {
    case VhloType::kComplex:
      return assembler_.complex(type(in.number()));
    case VhloType::kTensor:
    case VhloType::kEncodedTensor:
      return ranked_tensor(in, code == VhloType::kEncodedTensor);
    case VhloType::kToken:
      return assembler_.type({.kind = StoredType::Kind::kToken});
    case VhloType::kTuple:
      return tuple(in);
    case VhloType::kQuantized:
    case VhloType::kQuantizedPerAxis:
      return quantized(in, code == VhloType::kQuantizedPerAxis);
    case VhloType::kUnrankedTensor:
      return assembler_.tensor(type(in.number()), std::nullopt);
    case VhloType::kNone:
      return assembler_.type({.kind = StoredType::Kind::kNone});
  }
  return plain_type(assembler_, vhlo_plain_types(), code);
}

/// An encoding only bounds the open sizes, or says how the tensor is stored.
const StoredType* Entries::ranked_tensor(Cursor& in, bool has_encoding) {
  constexpr int64_t kOpenSize = INT64_MIN;
  if (has_encoding) in.number();
  Ints shape = in.list([&] { return in.signed_number(); });
  std::ranges::replace(shape, kOpenSize, -1);
  return assembler_.tensor(type(in.number()), std::move(shape));
}

const StoredType* Entries::tuple(Cursor& in) {
  return assembler_.type(
      {.kind = StoredType::Kind::kTuple, .members = in.list([&] { return type(in.number()); })});
}

const StoredType* Entries::quantized(Cursor& in, bool is_per_axis) {
  const bool is_signed = (in.number() & 1) != 0;
  const StoredType* storage = type(in.number());
  const StoredType* reals = type(in.number());
  const auto whole = [&] { return in.signed_number(); };
  const auto scale = [&] { return real_with_bits(DType::kF64, whole()); };
  Quantization quantization;
  if (is_per_axis) {
    quantization.axis = static_cast<int64_t>(in.number());
  } else {
    quantization.scales = {scale()};
    quantization.zero_points = {whole()};
  }
  quantization.lowest = whole();
  quantization.highest = whole();
  if (is_per_axis) {
    quantization.scales = in.list(scale);
    quantization.zero_points = in.list(whole);
  }
  // The storage type itself has no sign.
  if (const auto held = storage->element.held; held && is_integer(*held)) {
    storage = assembler_.integer(8 * static_cast<int64_t>(size_of(*held)), !is_signed);
  }
  return assembler_.quantized(storage, reals, std::move(quantization));
}

}  // namespace tensorferry::mlir
