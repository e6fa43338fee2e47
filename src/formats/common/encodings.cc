#include "formats/common/encodings.h"

#include <algorithm>
#include <bit>
#include <cstdint>

#include "formats/common/damage.h"

namespace tensorferry {
namespace {

constexpr std::string_view kBase64Digits =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

}  // namespace

bool is_valid_utf8(std::string_view text) {
  constexpr uint32_t kLeastOfLength[] = {0, 0, 0x80, 0x800, 0x10000};
  while (!text.empty()) {
    const auto lead = static_cast<uint8_t>(text.front());
    const int length = std::countl_one(lead);
    if (length == 1 || length > 4 || length > std::ssize(text)) return false;
    uint32_t code = lead & (0x7fU >> length);
    for (int i = 1; i < length; ++i) {
      const auto next = static_cast<uint8_t>(text[i]);
      if (std::countl_one(next) != 1) return false;
      code = code << 6 | (next & 0x3fU);
    }
    const bool is_surrogate = 0xd800 <= code && code < 0xe000;
    if (code < kLeastOfLength[length] || code > 0x10ffff || is_surrogate) return false;
    text.remove_prefix(std::max(length, 1));
  }
  return true;
}

std::string to_base64(std::string_view bytes) {
  std::string text;
  for (size_t at = 0; at < bytes.size(); at += 3) {
    const std::string_view group = bytes.substr(at, 3);
    uint32_t bits = 0;
    for (size_t i = 0; i < group.size(); ++i)
      bits |= static_cast<uint8_t>(group[i]) << (16 - 8 * i);
    for (size_t i = 0; i < 4; ++i)
      text += i <= group.size() ? kBase64Digits[bits >> (18 - 6 * i) & 63] : '=';
  }
  return text;
}

std::string from_base64(std::string_view text) {
  std::string bytes;
  unsigned bits = 0;
  int bit_count = 0;
  for (const char letter : text.substr(0, text.find_last_not_of('=') + 1)) {
    const size_t digit = kBase64Digits.find(letter == '-' ? '+' : letter == '_' ? '/' : letter);
    if (digit == std::string_view::npos) damaged("a string is not base64");
    bits = bits << 6 | digit;
    bit_count += 6;
    if (bit_count >= 8) {
      bit_count -= 8;
      bytes += static_cast<char>(bits >> bit_count);
    }
  }
  return bytes;
}

}  // namespace tensorferry
