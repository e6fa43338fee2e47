#include "formats/tf/text/scanner.h"

#include <algorithm>
#include <charconv>
#include <limits>

#include "formats/common/damage.h"
#include "support/os/reals.h"
#include "support/text.h"

namespace tensorferry::tf {
namespace {

constexpr size_t kNone = std::string_view::npos;

bool is_digit(char c) { return c >= '0' && c <= '9'; }

bool is_word_letter(char c) {
  return is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || c == '.' ||
         c == '+' || c == '-' || c == '/';
}

std::errc parse_whole(std::string_view text, uint64_t& value, int base) {
  const char* first = std::to_address(text.begin());
  const auto [stop, error] = std::from_chars(first, first + text.size(), value, base);
  return stop == first + text.size() ? error : std::errc::invalid_argument;
}

void append_utf8(uint32_t code_point, std::string& text) {
  if (code_point < 0x80) {
    text += static_cast<char>(code_point);
    return;
  }
  int following = code_point < 0x800 ? 1 : code_point < 0x10000 ? 2 : 3;
  text += static_cast<char>((0xff80 >> following) | (code_point >> (6 * following)));
  while (following-- > 0)
    text += static_cast<char>(0x80 | ((code_point >> (6 * following)) & 0x3f));
}

}  // namespace

TextScanner::TextScanner(std::string_view text) : text_(text), rest_(text) {
  rest_ = without_byte_order_mark(rest_);
}

void TextScanner::skip_space() {
  while (!rest_.empty()) {
    const char letter = rest_.front();
    if (letter == '#') {
      rest_.remove_prefix(std::min(rest_.find('\n'), rest_.size()));
    } else if (letter == ' ' || (letter >= '\t' && letter <= '\r')) {
      rest_.remove_prefix(1);
    } else {
      return;
    }
  }
}

bool TextScanner::at_end() {
  skip_space();
  return rest_.empty();
}

bool TextScanner::at_string() { return !at_end() && (rest_[0] == '"' || rest_[0] == '\''); }

bool TextScanner::accept(char mark) {
  if (at_end() || rest_.front() != mark) return false;
  rest_.remove_prefix(1);
  return true;
}

void TextScanner::expect(char mark) {
  if (!accept(mark)) fail_expecting(fmt::format("'{}'", mark));
}

std::string_view TextScanner::peek_word() {
  skip_space();
  return {rest_.begin(), std::ranges::find_if_not(rest_, is_word_letter)};
}

std::string_view TextScanner::word() {
  const std::string_view found = peek_word();
  if (found.empty()) fail_expecting("a name or a number");
  rest_.remove_prefix(found.size());
  return found;
}

std::string TextScanner::string() {
  if (!at_string()) fail_expecting("a quoted string");
  std::string value;
  while (at_string()) {
    const char quote = take_quoted();
    for (char letter = take_quoted(); letter != quote; letter = take_quoted()) {
      if (letter == '\\') {
        append_escape(value);
      } else {
        value += letter;
      }
    }
  }
  return value;
}

char TextScanner::take_quoted() {
  if (rest_.empty() || rest_.front() == '\n') fail("a string lacks its closing quote");
  const char letter = rest_.front();
  rest_.remove_prefix(1);
  return letter;
}

void TextScanner::append_escape(std::string& value) {
  constexpr std::string_view kEscapes = "abfnrtv\\'\"?";
  constexpr std::string_view kMeanings = "\a\b\f\n\r\t\v\\'\"?";
  if (!rest_.empty() && is_digit(rest_.front())) {
    value += static_cast<char>(take_digits(8, 1, 3));
    return;
  }
  const char letter = take_quoted();
  if (letter == 'x' || letter == 'X') {
    value += static_cast<char>(take_digits(16, 1, 2));
  } else if (letter == 'u' || letter == 'U') {
    append_utf8(take_code_point(letter == 'u' ? 4 : 8), value);
  } else if (const size_t index = kEscapes.find(letter); index != kNone) {
    value += kMeanings[index];
  } else {
    fail("a string has an unknown escape");
  }
}

uint32_t TextScanner::take_digits(int base, size_t fewest, size_t most) {
  uint32_t value = 0;
  const char* first = std::to_address(rest_.begin());
  const char* stop = std::from_chars(first, first + std::min(most, rest_.size()), value, base).ptr;
  if (stop - first < fewest) fail("an escape in a string lacks digits");
  rest_.remove_prefix(stop - first);
  return value;
}

uint32_t TextScanner::take_code_point(size_t digits) {
  constexpr uint32_t kHighSurrogate = 0xd800;
  constexpr uint32_t kLowSurrogate = 0xdc00;
  constexpr uint32_t kSurrogateCount = 0x400;
  const uint32_t first = take_digits(16, digits, digits);
  if (first > 0x10ffff) fail("an escape in a string is not a Unicode character");
  if (first - kHighSurrogate >= kSurrogateCount || !rest_.starts_with("\\u")) return first;
  rest_.remove_prefix(2);
  const uint32_t low = take_digits(16, 4, 4) - kLowSurrogate;
  if (low >= kSurrogateCount) fail("an escape in a string is not a Unicode character");
  return 0x10000 + (first - kHighSurrogate) * kSurrogateCount + low;
}

int64_t TextScanner::integer() {
  const bool negative = accept('-');
  std::string_view digits = peek_word();
  int base = digits.starts_with('0') ? 8 : 10;
  if (digits.starts_with("0x") || digits.starts_with("0X")) {
    base = 16;
    digits.remove_prefix(2);
  }
  uint64_t magnitude = 0;
  if (parse_whole(digits, magnitude, base) != std::errc() ||
      (negative && magnitude > uint64_t{1} << 63)) {
    fail_expecting("a 64-bit integer");
  }
  word();
  return static_cast<int64_t>(negative ? -magnitude : magnitude);
}

double TextScanner::real() {
  const bool negative = accept('-');
  std::string_view digits = peek_word();
  const bool numeral = !digits.empty() && (is_digit(digits[0]) || digits[0] == '.');
  if (numeral && (digits.ends_with('f') || digits.ends_with('F'))) digits.remove_suffix(1);
  double magnitude = 0;
  const std::errc error = os::parse_real(digits, magnitude);
  if (error == std::errc::result_out_of_range) {
    const bool tiny = digits.find('-') != kNone;
    magnitude = tiny ? 0 : std::numeric_limits<double>::infinity();
  } else if (error != std::errc()) {
    fail_expecting("a number");
  }
  word();
  return negative ? -magnitude : magnitude;
}

bool TextScanner::boolean() {
  const std::string_view found = peek_word();
  const bool value = found == "true" || found == "True" || found == "t" || found == "1";
  if (!value && found != "false" && found != "False" && found != "f" && found != "0") {
    fail_expecting("true or false");
  }
  word();
  return value;
}

void TextScanner::fail(std::string_view cause) const {
  const std::string_view before = text_.substr(0, text_.size() - rest_.size());
  damaged("line {}: {}", std::ranges::count(before, '\n') + 1, cause);
}

void TextScanner::fail_expecting(std::string_view wanted) {
  constexpr size_t kLongestShown = 40;
  if (at_end()) fail(fmt::format("expected {}, but the file ends", wanted));
  const size_t shown = std::clamp<size_t>(peek_word().size(), 1, kLongestShown);
  const bool printable = rest_[0] > ' ' && rest_[0] <= '~';
  fail(printable ? fmt::format("expected {}, not '{}'", wanted, rest_.substr(0, shown))
                 : fmt::format("expected {}, not byte {:#04x}", wanted, uint8_t(rest_[0])));
}

}  // namespace tensorferry::tf
