#include "formats/mlir/assembler.h"

#include <algorithm>

#include "formats/common/stored_shape.h"
#include "formats/mlir/attributes.h"
#include "formats/mlir/tuples.h"

namespace tensorferry::mlir {
namespace {

constexpr int kDeepestNesting = 48;
constexpr size_t kHighestStoredRank = 64;
constexpr size_t kCopiesPerByte = 256;

/// A byte for each boolean, or one for all. No value if `data` fits no way of storing `count`.
std::optional<Bytes> unpacked_booleans(std::string_view data, size_t count) {
  const bool are_bits = data.size() == (count + 7) / 8;
  if (!are_bits && data.size() != count && data.size() != 1) return std::nullopt;
  std::string booleans(are_bits ? count : data.size(), '\0');
  for (size_t i = 0; i < booleans.size(); ++i) {
    const auto byte = static_cast<unsigned char>(data[are_bits ? i / 8 : i]);
    booleans[i] = static_cast<char>((byte >> (are_bits ? i % 8 : 0)) & 1);
  }
  return Bytes(std::move(booleans));
}

/// The dictionaries in a function's list `name`, for `count` arguments or results.
std::vector<const Attributes*> attributes_of_each(const StoredOp& function, std::string_view name,
                                                  size_t count) {
  static const Attributes kNone;
  std::vector<const Attributes*> all(count, &kNone);
  const auto* list = find_as<AttributeList>(function.attributes, name);
  for (size_t i = 0; list != nullptr && i < std::min(count, list->size()); ++i) {
    if (const auto* own = (*list)[i]->as<Attributes>()) all[i] = own;
  }
  return all;
}

}  // namespace

Assembler::Assembler(const Bytes& content) : room_for_copies_(kCopiesPerByte * content.size()) {
  module_.storage.content = content;
}

Nesting Assembler::nest() {
  if (depth_ >= kDeepestNesting) damaged("its parts nest more than {} deep", kDeepestNesting);
  return Nesting(depth_);
}

void Assembler::count_copy(size_t bytes) {
  if (bytes > room_for_copies_) damaged("it unfolds to {} times its size", kCopiesPerByte);
  room_for_copies_ -= bytes;
}

std::string_view Assembler::keep(std::string text) {
  return module_.storage.strings.emplace_back(std::move(text));
}

const Attribute* Assembler::integers(const Ints& values) {
  const Ints shape{std::ssize(values)};
  return attribute(
      Elements{tensor(element(DType::kI64), shape), Tensor::of_ints(DType::kI64, shape, values)});
}

const Attribute* Assembler::elements(const StoredType* type, const Bytes& data) {
  if (type->kind != StoredType::Kind::kTensor || !type->element.held || type->quantization) {
    return attribute(Unreadable{fmt::format("a tensor of type {}", type->element.name)});
  }
  if (!type->shape) damaged("a constant has no shape");
  const auto count = static_cast<size_t>(element_count(checked_shape(*type->shape)));
  const DType dtype = type->element.dtype();
  const size_t width = size_of(dtype) * (type->element.is_complex() ? 2 : 1);
  const auto bytes = dtype == DType::kBool ? unpacked_booleans(data.view(), count) : data;
  if (!bytes || (bytes->size() != count * width && bytes->size() != width)) {
    damaged("a constant of {} elements has {} bytes", count, data.size());
  }
  Ints shape = bytes->size() == count * width ? *type->shape : Ints();
  if (type->element.is_complex()) shape.push_back(2);
  return attribute(Elements{type, Tensor(dtype, std::move(shape), *bytes)});
}

const StoredType* Assembler::type(StoredType type) {
  return &module_.storage.types.emplace_back(std::move(type));
}

const StoredType* Assembler::element(ElementType element) {
  return type({.kind = StoredType::Kind::kElement, .element = std::move(element)});
}

const StoredType* Assembler::integer(int64_t width, bool is_unsigned) {
  using enum DType;
  if (width == 1) return element(kBool);
  for (const DType dtype : {kI8, kI16, kI32, kI64, kU8, kU16, kU32, kU64}) {
    const bool fits = 8 * static_cast<int64_t>(size_of(dtype)) == width;
    if (fits && tensorferry::is_unsigned(dtype) == is_unsigned) return element(dtype);
  }
  return other(fmt::format("{}int{}", is_unsigned ? "u" : "", width));
}

const StoredType* Assembler::complex(const StoredType* parts) {
  const bool is_plain = parts->kind == StoredType::Kind::kElement && !parts->quantization;
  if (is_plain && (parts->element == DType::kF32 || parts->element == DType::kF64)) {
    return element(ElementType::complex(parts->element.dtype()));
  }
  return other("a pair of narrow numbers");
}

const StoredType* Assembler::tensor(const StoredType* element, std::optional<Ints> shape) {
  if (shape && shape->size() > kHighestStoredRank) {
    damaged("a tensor has {} axes", shape->size());
  }
  if (shape && std::ranges::any_of(*shape, [](int64_t size) { return size < -1; })) {
    damaged("a tensor has a negative size");
  }
  const bool is_element = element->kind == StoredType::Kind::kElement;
  return type({.kind = StoredType::Kind::kTensor,
               .element = is_element ? element->element : ElementType(element->element.name),
               .shape = std::move(shape),
               .quantization = is_element ? element->quantization : nullptr});
}

const StoredType* Assembler::quantized(const StoredType* storage, const StoredType* reals,
                                       Quantization quantization) {
  const auto is = [](const StoredType* type, bool (*kind)(DType)) {
    return type->kind == StoredType::Kind::kElement && !type->element.is_complex() &&
           kind(type->element.dtype());
  };
  if (!is(storage, is_integer) || !is(reals, is_float)) return other("narrowly quantized");
  if (quantization.scales.empty() ||
      quantization.scales.size() != quantization.zero_points.size()) {
    damaged("a quantized type has not one zero point for each scale");
  }
  quantization.storage = storage->element.dtype();
  const Quantization& kept = module_.storage.quantizations.emplace_back(std::move(quantization));
  return type(
      {.kind = StoredType::Kind::kElement, .element = reals->element, .quantization = &kept});
}

const StoredType* Assembler::other(std::string name) {
  constexpr size_t kLongestName = 64;
  name.resize(std::min(name.size(), kLongestName));
  return type({.element = ElementType(std::move(name))});
}

ValueId Assembler::value(const StoredType* type) {
  module_.values.push_back(type);
  return module_.values.size() - 1;
}

void Assembler::end_region(StoredRegion& region) {
  if (region.ops.empty() || !region.ops.back().name.ends_with(".return")) return;
  if (!region.ops.back().results.empty()) damaged("a return has results");
  region.results = std::move(region.ops.back().operands);
  region.ops.pop_back();
}

void Assembler::add_function(StoredOp& op) {
  const auto* name = find_as<std::string>(op.attributes, "sym_name");
  if (name == nullptr || op.regions.size() > 1) damaged("a function has no name, or two bodies");
  // One that is only declared is missing to whatever calls it.
  if (op.regions.empty() || (op.regions[0].ops.empty() && op.regions[0].results.empty() &&
                             op.regions[0].arguments.empty())) {
    return;
  }
  count_copy(name->size());
  const auto* visibility = find_as<std::string>(op.attributes, "sym_visibility");
  StoredFunction function{.body = std::move(op.regions.front())};
  function.argument_attributes =
      attributes_of_each(op, "arg_attrs", function.body.arguments.size());
  function.result_attributes = attributes_of_each(op, "res_attrs", function.body.results.size());
  function.is_public = visibility == nullptr || visibility->empty() || *visibility == "public";
  if (!module_.functions.emplace(*name, std::move(function)).second) {
    damaged("two functions are named '{}'", *name);
  }
}

StoredModule Assembler::finish(StoredRegion top) {
  const bool is_wrapped =
      top.ops.size() == 1 && top.ops[0].name == "builtin.module" && top.ops[0].regions.size() == 1;
  for (StoredOp& op : is_wrapped ? top.ops[0].regions[0].ops : top.ops) {
    if (op.name == "func.func") add_function(op);
  }
  if (module_.functions.empty()) damaged("it has no function");
  flatten_tuples(module_);
  return std::move(module_);
}

double real_with_bits(DType dtype, uint64_t bits) {
  const Bytes bytes(std::string(reinterpret_cast<const char*>(&bits), size_of(dtype)));
  return Tensor(dtype, {}, bytes).reals().front();
}

}  // namespace tensorferry::mlir
