#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "formats/common/damage.h"

namespace tensorferry::mlir {

/// Reads on through MLIR's text. Every step first passes white space and comments. Throws Damage
/// with the line that it has come to.
class Scanner {
 public:
  Scanner(std::string_view text, size_t position) : text_(text), position_(position) {}

  [[noreturn]] void fail(std::string_view problem) const;

  /// The next character, or 0 at the end.
  char peek();
  [[nodiscard]] bool is_at(std::string_view symbol);
  /// Passes `symbol` if it is next.
  bool accept(std::string_view symbol);
  void expect(std::string_view symbol);

  /// The keyword or bare name that is next, or an empty one.
  std::string_view peek_word();
  bool accept_word(std::string_view word);
  std::string_view word();
  /// What follows a `%`, `^`, `#` or `!`.
  std::string_view name_after(char sigil);
  /// What follows an `@`.
  std::string symbol();

  /// The content of a string, with its escapes as they are written.
  std::string_view raw_string();
  std::string string();

  /// The spelling of an integer or a float.
  std::string_view number();
  int64_t integer();
  /// Passes a size and its `x` in the shape of a tensor. -1 for `?`, and no value at the element.
  std::optional<int64_t> size();

  /// Passes a bracket of any kind, with all up to the one that closes it.
  void skip_brackets();
  void skip_line();

  /// Calls `read` for each item of a list whose opening bracket has been passed.
  template <typename Read>
  void items_until(std::string_view closing, const Read& read) {
    if (accept(closing)) return;
    do {
      read();
    } while (accept(","));
    expect(closing);
  }

 private:
  std::string_view take_while(bool (*belongs)(char));

  std::string_view text_;
  size_t position_;
};

/// The bytes that pairs of hexadecimal digits stand for, if they are such.
std::optional<std::string> from_hex(std::string_view digits);

}  // namespace tensorferry::mlir
