#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace tensorferry::tf {

/// The tokens of protobuf's text format. Throws Damage that names the line.
class TextScanner {
 public:
  explicit TextScanner(std::string_view text);

  bool at_end();
  bool at_string();
  /// Takes this punctuation mark if it comes next.
  bool accept(char mark);
  void expect(char mark);

  /// The name or number that comes next; empty if something else does.
  std::string_view peek_word();
  std::string_view word();
  /// Joins adjacent literals and resolves their escapes.
  std::string string();
  /// Unsigned values above the signed range wrap, as they do on the wire.
  int64_t integer();
  double real();
  bool boolean();

  [[noreturn]] void fail(std::string_view cause) const;
  [[noreturn]] void fail_expecting(std::string_view wanted);

 private:
  void skip_space();
  char take_quoted();
  void append_escape(std::string& value);
  uint32_t take_digits(int base, size_t fewest, size_t most);
  uint32_t take_code_point(size_t digits);

  std::string_view text_;
  std::string_view rest_;
};

}  // namespace tensorferry::tf
