#include "import/keras/config.h"

#include <algorithm>
#include <cmath>

#include "import/keras/foreign_code.h"
#include "support/text.h"

namespace tensorferry::keras {
namespace {

/// Whether any layer may have this argument, and it matters only to building or training.
bool is_never_computed_with(std::string_view key) {
  static const std::set<std::string_view> kKeys{
      "name",        "trainable",   "dtype",     "seed",         "batch_input_shape",
      "input_shape", "input_dtype", "input_dim", "input_length", "dynamic"};
  return kKeys.contains(key) || key.ends_with("_initializer") || key.ends_with("_regularizer") ||
         key.ends_with("_constraint");
}

}  // namespace

const Json& unwrapped(const Json& value) {
  const auto has = [&](const char* key, const char* text) {
    return value.contains(key) && value[key] == text;
  };
  const bool is_array = has("class_name", "__numpy__") || has("class_name", "__tensor__");
  const Json* holder = has("type", "ndarray") ? &value : nullptr;
  if (is_array && value.contains("config")) holder = &value["config"];
  return holder != nullptr && holder->contains("value") ? (*holder)["value"] : value;
}

bool as_flag(const Json& value, std::string_view name) {
  const Json& plain = unwrapped(value);
  require(plain.is_boolean() || plain.is_number(), "the argument '{}' is not True or False", name);
  return plain.is_boolean() ? plain.get<bool>() : plain.get<double>() != 0;
}

int64_t as_integer(const Json& value, std::string_view name) {
  const Json& plain = unwrapped(value);
  if (plain.is_number_integer()) return plain.get<int64_t>();
  constexpr double kLargestExact = 0x1p53;
  const double number = plain.is_number() ? plain.get<double>() : NAN;
  require(number == std::floor(number) && std::abs(number) <= kLargestExact,
          "the argument '{}' is not an integer", name);
  return static_cast<int64_t>(number);
}

double as_real(const Json& value, std::string_view name) {
  const Json& plain = unwrapped(value);
  require(plain.is_number() || plain.is_boolean(), "the argument '{}' is not a number", name);
  return plain.is_boolean() ? static_cast<double>(plain.get<bool>()) : plain.get<double>();
}

std::string as_text(const Json& value, std::string_view name) {
  require(value.is_string(), "the argument '{}' is not a string", name);
  return value.get<std::string>();
}

Ints as_integers(const Json& value, std::string_view name) {
  const Json& plain = unwrapped(value);
  if (!plain.is_array()) return {as_integer(plain, name)};
  Ints integers;
  for (const Json& item : plain) integers.push_back(as_integer(item, name));
  return integers;
}

const Json& Config::setting(std::string_view key) const {
  static const Json kAbsent;
  const auto found = arguments_->find(key);
  if (found == arguments_->end()) return kAbsent;
  read_.emplace(key);
  return *found;
}

const Json& Config::required(std::string_view key) const {
  if (!has(key)) throw refusal_of_lookalike(fmt::format("its argument '{}' is missing", key));
  return setting(key);
}

bool Config::flag(std::string_view key) const { return as_flag(required(key), key); }

bool Config::flag(std::string_view key, bool fallback) const {
  return has(key) ? flag(key) : fallback;
}

int64_t Config::integer(std::string_view key) const { return as_integer(required(key), key); }

int64_t Config::integer(std::string_view key, int64_t fallback) const {
  return has(key) ? integer(key) : fallback;
}

int64_t Config::count(std::string_view key) const {
  require(integer(key) >= 1, "the argument '{}' is {}, below 1", key, integer(key));
  return integer(key);
}

double Config::real(std::string_view key) const { return as_real(required(key), key); }

double Config::real(std::string_view key, double fallback) const {
  return has(key) ? real(key) : fallback;
}

std::string Config::text(std::string_view key) const { return as_text(required(key), key); }

std::string Config::text(std::string_view key, std::string_view fallback) const {
  return has(key) ? text(key) : std::string(fallback);
}

Ints Config::integers(std::string_view key) const { return as_integers(required(key), key); }

Ints Config::for_each_axis(std::string_view key, int64_t axes,
                           std::optional<int64_t> fallback) const {
  Ints given = fallback && !has(key) ? Ints{*fallback} : integers(key);
  if (given.size() == 1) given.resize(axes, given.front());
  require(std::ssize(given) == axes, "the argument '{}' has {} numbers, not {}", key, given.size(),
          axes);
  return given;
}

void Config::ignore(std::string_view keys) const {
  for (const std::string_view key : split(keys, ' ')) read_.emplace(key);
}

std::string Config::first_unread() const {
  for (const auto& [key, value] : arguments_->items()) {
    if (!value.is_null() && !read_.contains(key) && !is_never_computed_with(key)) return key;
  }
  return {};
}

}  // namespace tensorferry::keras
