#include "formats/mlir/parser/literals.h"

#include <charconv>

#include "support/os/reals.h"

namespace tensorferry::mlir {
namespace {

constexpr std::string_view kHexPrefix = "0x";

/// No value unless all of `digits` is such a number.
std::optional<uint64_t> number_in(std::string_view digits, int base) {
  uint64_t value = 0;
  const char* first = digits.data();
  const auto [stop, error] = std::from_chars(first, first + digits.size(), value, base);
  return stop == first + digits.size() && error == std::errc() ? std::optional(value)
                                                               : std::nullopt;
}

uint64_t magnitude_of(const Scanner& in, std::string_view digits) {
  const bool is_hex = digits.starts_with(kHexPrefix);
  if (is_hex) digits.remove_prefix(kHexPrefix.size());
  const auto value = number_in(digits, is_hex ? 16 : 10);
  if (!value) in.fail("an integer of at most 64 bits is expected");
  return *value;
}

/// Hexadecimal floats keep their bits, which a detour through double would not for a NaN.
void append_element(Scanner& in, DType dtype, std::string& bytes) {
  if (is_float(dtype) && !in.is_at(kHexPrefix)) {
    bytes += Tensor::of_reals(dtype, {}, {parse_real(in, dtype)}).bytes().view();
    return;
  }
  const int64_t bits = parse_whole(in);
  bytes.append(reinterpret_cast<const char*>(&bits), size_of(dtype));
}

}  // namespace

double parse_real(Scanner& in, DType dtype) {
  const std::string_view digits = in.number();
  if (digits.starts_with(kHexPrefix)) return real_with_bits(dtype, magnitude_of(in, digits));
  double value = 0;
  if (os::parse_real(digits, value) != std::errc()) in.fail("a float is expected");
  return value;
}

int64_t parse_whole(Scanner& in) {
  if (in.accept_word("true")) return 1;
  if (in.accept_word("false")) return 0;
  const bool is_negative = in.accept("-");
  const uint64_t magnitude = magnitude_of(in, in.number());
  return static_cast<int64_t>(is_negative ? -magnitude : magnitude);
}

const Attribute* parse_elements(Scanner& in, const StoredType* type, Assembler& assembler) {
  if (!type->element.held) return assembler.elements(type, {});
  if (in.peek() == '"') {
    const std::string_view digits = in.raw_string();
    auto bytes = from_hex(digits.substr(std::min(digits.size(), kHexPrefix.size())));
    if (!digits.starts_with(kHexPrefix) || !bytes) in.fail("a constant is not hexadecimal");
    return assembler.elements(type, Bytes(*std::move(bytes)));
  }
  const DType dtype = type->element.dtype();
  std::string bytes;
  while (in.peek() != '>') {
    const bool is_punctuation =
        in.accept(",") || in.accept("[") || in.accept("]") || in.accept("(") || in.accept(")");
    if (!is_punctuation) append_element(in, dtype, bytes);
  }
  // As bits, a single true would be only the first of the booleans.
  if (dtype == DType::kBool && bytes == "\1") bytes = "\xff";
  return assembler.elements(type, Bytes(std::move(bytes)));
}

}  // namespace tensorferry::mlir
