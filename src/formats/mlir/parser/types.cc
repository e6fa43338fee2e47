#include "formats/mlir/parser/literals.h"
#include "formats/mlir/parser/terms.h"
#include "support/text.h"

namespace tensorferry::mlir {
namespace {

/// The width in a name such as "i32", if it has this prefix.
std::optional<int64_t> width_after(std::string_view prefix, std::string_view name) {
  return name.starts_with(prefix) ? parse_integer(name.substr(prefix.size())) : std::nullopt;
}

}  // namespace

const StoredType* TermParser::type(Scanner& in) {
  const Nesting nesting = assembler_.nest();
  if (in.peek() == '!') return dialect_type(in);
  if (in.peek() == '(') {
    types(in);
    in.expect("->");
    types(in);
    return assembler_.other("function");
  }
  const std::string_view name = in.word();
  if (name == "none") return assembler_.type({.kind = StoredType::Kind::kNone});
  if (name == "tensor") return tensor_type(in);
  if (name == "complex") {
    in.expect("<");
    const StoredType* parts = type(in);
    in.expect(">");
    return assembler_.complex(parts);
  }
  if (name == "tuple") {
    StoredType tuple{.kind = StoredType::Kind::kTuple};
    in.expect("<");
    in.items_until(">", [&] { tuple.members.push_back(type(in)); });
    return assembler_.type(std::move(tuple));
  }
  if (in.peek() == '<') in.skip_brackets();
  const StoredType*& known = number_types_[name];
  return known != nullptr ? known : known = number_type(name);
}

StoredTypes TermParser::types(Scanner& in) {
  if (!in.accept("(")) return {type(in)};
  StoredTypes all;
  in.items_until(")", [&] { all.push_back(type(in)); });
  return all;
}

const StoredType* TermParser::number_type(std::string_view name) {
  static const std::map<std::string_view, DType> kNamed = {{"bf16", DType::kBF16},
                                                           {"f16", DType::kF16},
                                                           {"f32", DType::kF32},
                                                           {"f64", DType::kF64},
                                                           {"index", DType::kI64}};
  if (kNamed.contains(name)) return assembler_.element(kNamed.at(name));
  for (const std::string_view prefix : {"i", "si", "u", "ui"}) {
    if (const auto width = width_after(prefix, name)) {
      return assembler_.integer(*width, prefix.starts_with('u'));
    }
  }
  return assembler_.other(std::string(name));
}

const StoredType* TermParser::tensor_type(Scanner& in) {
  in.expect("<");
  std::optional<Ints> shape;
  if (!in.accept("*x")) {
    shape.emplace();
    while (const auto size = in.size()) shape->push_back(*size);
  }
  const StoredType* element = type(in);
  // An encoding only bounds the open sizes, or says how the tensor is stored.
  if (in.accept(",")) attribute(in);
  in.expect(">");
  return assembler_.tensor(element, std::move(shape));
}

const StoredType* TermParser::dialect_type(Scanner& in) {
  const std::string_view name = in.name_after('!');
  if (name == "stablehlo.token") return assembler_.type({.kind = StoredType::Kind::kToken});
  if (name == "quant.uniform") return quantized_type(in);
  if (name.find('.') == name.npos && in.peek() != '<') {
    return aliased(in, with_sigil(name), type_aliases_, [&](Scanner& at) { return type(at); });
  }
  if (in.peek() == '<') in.skip_brackets();
  return assembler_.other(std::string(name));
}

/// `<i8<-127:127>:f32, 0.5:3>`, or with an axis `<i8:f32:0, {0.5:3, 0.25}>`.
const StoredType* TermParser::quantized_type(Scanner& in) {
  in.expect("<");
  const StoredType* storage = number_type(in.word());
  Quantization quantization;
  if (const auto held = storage->element.held; held && is_integer(*held) && size_of(*held) < 8) {
    const int64_t count = int64_t{1} << (8 * size_of(*held));
    quantization.lowest = is_unsigned(*held) ? 0 : -count / 2;
    quantization.highest = quantization.lowest + count - 1;
  }
  if (in.accept("<")) {
    quantization.lowest = in.integer();
    in.expect(":");
    quantization.highest = in.integer();
    in.expect(">");
  }
  in.expect(":");
  const StoredType* reals = type(in);
  if (in.accept(":")) quantization.axis = in.integer();
  in.expect(",");
  const auto read_scale = [&] {
    quantization.scales.push_back(parse_real(in, DType::kF64));
    quantization.zero_points.push_back(in.accept(":") ? in.integer() : 0);
  };
  if (in.accept("{")) {
    in.items_until("}", read_scale);
  } else {
    read_scale();
  }
  in.expect(">");
  return assembler_.quantized(storage, reals, std::move(quantization));
}

}  // namespace tensorferry::mlir
