#include "shape/shape_spec.h"

#include <algorithm>
#include <cctype>

#include "support/errors.h"
#include "support/text.h"

namespace tensorferry {
namespace {

bool is_name(std::string_view text) {
  const auto is_letter = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  return !text.empty() && std::ranges::all_of(text, is_letter) && std::isdigit(text.front()) == 0;
}

std::optional<SizeSpec> parse_size(std::string_view text) {
  if (const auto number = parse_integer(text)) {
    return *number >= 0 ? std::optional(SizeSpec{*number}) : std::nullopt;
  }
  std::optional<int64_t> bound;
  if (const size_t at = text.find("<="); at != std::string_view::npos) {
    bound = parse_integer(trim(text.substr(at + 2)));
    if (bound.value_or(0) < 1) return std::nullopt;
    text = trim(text.substr(0, at));
  }
  SizeSpec size;
  if (const auto factors = split(text, '*'); factors.size() == 2) {
    const bool name_first = is_name(trim(factors[0]));
    size.number = parse_integer(trim(factors[name_first ? 1 : 0])).value_or(0);
    text = trim(factors[name_first ? 0 : 1]);
  }
  if (size.number < 1 || !is_name(text) || bound.value_or(size.number) < size.number) {
    return std::nullopt;
  }
  size.symbol = text;
  if (bound) size.symbol_bound = *bound / size.number;
  return size;
}

}  // namespace

ShapeSpec parse_shape_spec(std::string_view text) {
  ShapeSpec spec;
  std::string_view sizes = text;
  // A name may hold any character, and the sizes have '=' only in a comparison.
  size_t at = text.rfind('=');
  while (at != text.npos && at > 0 && (text[at - 1] == '<' || text[at - 1] == '>')) {
    at = text.rfind('=', at - 1);
  }
  if (at != text.npos) {
    spec.input = trim(text.substr(0, at));
    sizes.remove_prefix(at + 1);
  }
  sizes = trim(sizes);
  if ((sizes.starts_with('[') && sizes.ends_with(']')) ||
      (sizes.starts_with('(') && sizes.ends_with(')'))) {
    sizes = trim(sizes.substr(1, sizes.size() - 2));
    if (sizes.ends_with(',')) sizes.remove_suffix(1);
  }
  if (sizes.empty()) return spec;
  for (std::string_view size : split(sizes, ',')) {
    size = trim(size);
    if (size == "-1" || size == "?" || size == "None") {
      spec.sizes.emplace_back();
    } else if (!spec.sizes.emplace_back(parse_size(size))) {
      throw UsageError(fmt::format(
          "--shape {}: '{}' is not a size; write a number, a name, a multiple such as 32*h, or a "
          "bounded name such as N<=128",
          text, size));
    }
  }
  return spec;
}

std::string conventional_axis_name(int64_t axis, int64_t rank, bool channels_first) {
  static const std::vector<std::string> kNames{"", "N", "NL", "NLC", "NHWC", "NDHWC"};
  if (rank >= std::ssize(kNames)) return axis == 0 ? "N" : fmt::format("D{}", axis);
  std::string names = kNames[rank];
  if (channels_first) std::rotate(names.begin() + 1, names.end() - 1, names.end());
  return names.substr(axis, 1);
}

}  // namespace tensorferry
