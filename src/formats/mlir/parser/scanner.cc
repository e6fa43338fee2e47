#include "formats/mlir/parser/scanner.h"

#include <algorithm>
#include <array>

#include "support/text.h"

namespace tensorferry::mlir {
namespace {

bool is_digit(char c) { return '0' <= c && c <= '9'; }
bool is_letter(char c) { return ('a' <= c && c <= 'z') || ('A' <= c && c <= 'Z') || c == '_'; }
bool is_in_word(char c) { return is_letter(c) || is_digit(c) || c == '.' || c == '$'; }
bool is_in_name(char c) { return is_in_word(c) || c == '-'; }

constexpr uint8_t kNoHexDigit = 0xff;
constexpr auto kHexValues = [] {
  std::array<uint8_t, 256> values{};
  values.fill(kNoHexDigit);
  for (uint8_t digit = 0; digit < 16; ++digit) {
    values["0123456789abcdef"[digit]] = values["0123456789ABCDEF"[digit]] = digit;
  }
  return values;
}();

}  // namespace

std::optional<std::string> from_hex(std::string_view digits) {
  std::string bytes(digits.size() / 2, '\0');
  uint8_t all = 0;
  for (size_t i = 0; i < bytes.size(); ++i) {
    const uint8_t high = kHexValues[static_cast<uint8_t>(digits[2 * i])];
    const uint8_t low = kHexValues[static_cast<uint8_t>(digits[2 * i + 1])];
    all |= high | low;
    bytes[i] = static_cast<char>(high << 4 | low);
  }
  if (all == kNoHexDigit || digits.size() % 2 != 0) return std::nullopt;
  return bytes;
}

void Scanner::fail(std::string_view problem) const {
  if (position_ >= text_.size()) damaged("it is cut short: {}", problem);
  damaged("line {}: {}", 1 + std::ranges::count(text_.substr(0, position_), '\n'), problem);
}

char Scanner::peek() {
  for (;;) {
    position_ = std::min(text_.find_first_not_of(" \t\r\n", position_), text_.size());
    if (!text_.substr(position_).starts_with("//")) break;
    skip_line();
  }
  return position_ < text_.size() ? text_[position_] : '\0';
}

bool Scanner::is_at(std::string_view symbol) {
  return peek() == symbol.front() && text_.substr(position_).starts_with(symbol);
}

bool Scanner::accept(std::string_view symbol) {
  if (!is_at(symbol)) return false;
  position_ += symbol.size();
  return true;
}

void Scanner::expect(std::string_view symbol) {
  if (!accept(symbol)) fail(fmt::format("'{}' is expected", symbol));
}

std::string_view Scanner::take_while(bool (*belongs)(char)) {
  const size_t start = position_;
  while (position_ < text_.size() && belongs(text_[position_])) ++position_;
  return text_.substr(start, position_ - start);
}

std::string_view Scanner::peek_word() {
  return is_letter(peek()) ? Scanner(*this).take_while(is_in_word) : "";
}

bool Scanner::accept_word(std::string_view word) { return peek_word() == word && accept(word); }

std::string_view Scanner::word() {
  if (!is_letter(peek())) fail("a name is expected");
  return take_while(is_in_word);
}

std::string_view Scanner::name_after(char sigil) {
  expect({&sigil, 1});
  const std::string_view name = take_while(is_in_name);
  if (name.empty()) fail("a name is expected");
  return name;
}

std::string Scanner::symbol() {
  expect("@");
  return peek() == '"' ? string() : std::string(word());
}

std::string_view Scanner::raw_string() {
  expect("\"");
  const size_t start = position_;
  for (;;) {
    const size_t quote = text_.find('"', position_);
    position_ = quote == text_.npos ? text_.size() : quote + 1;
    if (quote == text_.npos) fail("a string has no end");
    const size_t backslashes = quote - 1 - text_.find_last_not_of('\\', quote - 1);
    if (backslashes % 2 == 0) return text_.substr(start, quote - start);
  }
}

std::string Scanner::string() {
  constexpr std::string_view kEscapes = "nt\"\\";
  constexpr std::string_view kEscaped = "\n\t\"\\";
  std::string content;
  for (std::string_view rest = raw_string();;) {
    const size_t backslash = rest.find('\\');
    content += rest.substr(0, backslash);
    if (backslash == rest.npos) return content;
    rest.remove_prefix(backslash + 1);
    if (const size_t kind = kEscapes.find(rest.front()); kind != kEscapes.npos) {
      content += kEscaped[kind];
      rest.remove_prefix(1);
    } else if (const auto byte = from_hex(rest.substr(0, 2))) {
      content += *byte;
      rest.remove_prefix(2);
    } else {
      fail("a string has an unknown escape");
    }
  }
}

std::string_view Scanner::number() {
  const bool is_negative = peek() == '-';
  const size_t start = position_;
  if (is_negative) ++position_;
  const std::string_view digits = take_while(is_in_word);
  if (digits.empty() || !is_digit(digits.front())) fail("a number is expected");
  const bool ends_in_exponent =
      !digits.starts_with("0x") && (digits.back() == 'e' || digits.back() == 'E');
  if (ends_in_exponent && position_ < text_.size()) {
    ++position_;  // Its sign.
    take_while(is_digit);
  }
  return text_.substr(start, position_ - start);
}

int64_t Scanner::integer() {
  const std::optional<int64_t> value = parse_integer(number());
  if (!value) fail("an integer is expected");
  return *value;
}

std::optional<int64_t> Scanner::size() {
  if (peek() != '?' && !is_digit(peek())) return std::nullopt;
  const std::optional<int64_t> value = accept("?") ? -1 : parse_integer(take_while(is_digit));
  if (!value) fail("a size is too large");
  expect("x");
  return value;
}

void Scanner::skip_brackets() {
  int64_t open = 0;
  do {
    const char next = peek();
    if (position_ >= text_.size()) fail("a bracket is not closed");
    if (next == '"') {
      raw_string();
    } else if (!accept("->")) {
      if (std::string_view("<([{").find(next) != std::string_view::npos) ++open;
      if (std::string_view(">)]}").find(next) != std::string_view::npos) --open;
      ++position_;
    }
  } while (open > 0);
}

void Scanner::skip_line() { position_ = std::min(text_.find('\n', position_), text_.size()); }

}  // namespace tensorferry::mlir
