#include "formats/mlir/text.h"

#include <fmt/core.h>

#include <array>
#include <cmath>
#include <cstring>

#include "support/text.h"

namespace tensorferry::mlir {
namespace {

/// Vectors of integers up to this length, which are mostly shapes, are written for people to read.
constexpr int64_t kLongestDecimalList = 16;
constexpr size_t kBytesPerPiece = size_t{1} << 17;

constexpr auto kHexPairs = [] {
  constexpr std::string_view kDigits = "0123456789ABCDEF";
  std::array<std::array<char, 2>, 256> pairs{};
  for (size_t byte = 0; byte < pairs.size(); ++byte) {
    pairs[byte] = {kDigits[byte / 16], kDigits[byte % 16]};
  }
  return pairs;
}();

std::string element_type(DType dtype) {
  if (dtype == DType::kBool) return "i1";
  if (dtype == DType::kBF16) return "bf16";
  const std::string_view kind = is_float(dtype) ? "f" : is_unsigned(dtype) ? "ui" : "i";
  return fmt::format("{}{}", kind, 8 * size_of(dtype));
}

std::string joined(const Ints& values) {
  return join_shown(values, [](int64_t value) { return std::to_string(value); });
}

/// The elements as decimals that read back exactly, if they are few and have such a form.
std::optional<std::string> readable_elements(const Tensor& tensor) {
  const DType dtype = tensor.dtype();
  if (tensor.size() == 0) return "";
  if (is_integer(dtype) && dtype != DType::kU64) {
    if (tensor.size() == 1) return joined(tensor.ints());
    if (tensor.shape().size() == 1 && tensor.size() <= kLongestDecimalList) {
      return list_of(tensor.ints());
    }
  }
  if (tensor.size() > 1) return std::nullopt;
  const double number = tensor.reals().front();
  if (dtype == DType::kBool) return number != 0 ? "true" : "false";
  if (!is_float(dtype) || !std::isfinite(number)) return std::nullopt;
  return fmt::format("{:.{}e}", number, dtype == DType::kF64 ? 16 : 8);
}

void write_hex(std::string_view bytes, const ByteSink& sink) {
  std::string digits;
  for (size_t start = 0; start < bytes.size(); start += kBytesPerPiece) {
    const std::string_view piece = bytes.substr(start, kBytesPerPiece);
    digits.resize(2 * piece.size());
    char* next = digits.data();
    for (const char byte : piece) {
      std::memcpy(next, kHexPairs[static_cast<unsigned char>(byte)].data(), 2);
      next += 2;
    }
    sink(digits);
  }
}

void write_literal(const Tensor& tensor, const ByteSink& sink) {
  sink("dense<");
  if (const auto elements = readable_elements(tensor)) {
    sink(*elements);
  } else {
    sink("\"0x");
    FileContent content;
    content.append(tensor);
    content.write([&](std::string_view bytes) { write_hex(bytes, sink); });
    sink("\"");
  }
  sink("> : " + type_text({tensor.dtype(), to_dims(tensor.shape())}) + "\n");
}

}  // namespace

std::string type_text(const Type& type, bool is_complex) {
  std::string text = "tensor<";
  for (const Dim size : type.shape) {
    text += size.is_constant() ? std::to_string(size.value()) + "x" : "?x";
  }
  const std::string element = element_type(type.dtype);
  return text + (is_complex ? "complex<" + element + ">" : element) + ">";
}

std::string string_literal(std::string_view text) {
  std::string literal = "\"";
  for (const char letter : text) {
    const auto byte = static_cast<unsigned char>(letter);
    if (byte < ' ' || byte > '~' || letter == '"' || letter == '\\') {
      literal += {'\\', kHexPairs[byte][0], kHexPairs[byte][1]};
    } else {
      literal += letter;
    }
  }
  return literal + "\"";
}

std::string list_of(const Ints& values) { return "[" + joined(values) + "]"; }

std::string array_of(const Ints& values) {
  return values.empty() ? "array<i64>" : "array<i64: " + joined(values) + ">";
}

void write_model(const Module& module, const Output& output) {
  for (const auto& [text_before, value] : module.literals) {
    output.file(text_before);
    write_literal(value, output.file);
  }
  output.file(module.text_after);
}

}  // namespace tensorferry::mlir
