#pragma once

#include <set>
#include <string>
#include <string_view>

#include "formats/keras/model.h"

namespace tensorferry::keras {

/// A constant of a config or a call, without what Keras wraps NumPy's numbers and arrays in.
const Json& unwrapped(const Json& value);
/// Each refuses a constant of another kind, and calls it the argument `name`.
bool as_flag(const Json& value, std::string_view name);
int64_t as_integer(const Json& value, std::string_view name);
double as_real(const Json& value, std::string_view name);
std::string as_text(const Json& value, std::string_view name);
/// A lone number counts as a list of one.
Ints as_integers(const Json& value, std::string_view name);

/// The arguments that a layer was made with. It remembers which were read, so that none is ignored.
/// One that is None counts as absent, and one without a fallback must be there.
class Config {
 public:
  explicit Config(const Json& arguments) : arguments_(&arguments) {}

  /// Null if it is absent.
  [[nodiscard]] const Json& setting(std::string_view key) const;
  [[nodiscard]] bool has(std::string_view key) const { return !setting(key).is_null(); }

  [[nodiscard]] bool flag(std::string_view key) const;
  [[nodiscard]] bool flag(std::string_view key, bool fallback) const;
  [[nodiscard]] int64_t integer(std::string_view key) const;
  [[nodiscard]] int64_t integer(std::string_view key, int64_t fallback) const;
  /// An integer that must be at least 1.
  [[nodiscard]] int64_t count(std::string_view key) const;
  [[nodiscard]] double real(std::string_view key) const;
  [[nodiscard]] double real(std::string_view key, double fallback) const;
  [[nodiscard]] std::string text(std::string_view key) const;
  [[nodiscard]] std::string text(std::string_view key, std::string_view fallback) const;
  [[nodiscard]] Ints integers(std::string_view key) const;
  /// One for each of so many axes. A lone number, or the fallback, stands for all.
  [[nodiscard]] Ints for_each_axis(std::string_view key, int64_t axes,
                                   std::optional<int64_t> fallback = {}) const;

  /// Counts these as read. They are separated by spaces, and have no effect on the results.
  void ignore(std::string_view keys) const;
  /// The first that is set and was not read, or "".
  [[nodiscard]] std::string first_unread() const;

 private:
  [[nodiscard]] const Json& required(std::string_view key) const;

  const Json* arguments_;
  mutable std::set<std::string, std::less<>> read_;
};

}  // namespace tensorferry::keras
