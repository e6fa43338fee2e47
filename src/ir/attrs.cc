#include "ir/attrs.h"

#include <fmt/core.h>

#include <array>
#include <stdexcept>

#include "support/text.h"

namespace tensorferry {

fields::Text fields::show(double number) { return fmt::format("{}", number); }

fields::Text fields::show(const Tensor& tensor) {
  constexpr int64_t kMostShown = 8;
  if (tensor.size() > kMostShown) return "...";
  if (tensor.dtype() == DType::kString) return "[" + join(tensor.strings()) + "]";
  if (!is_float(tensor.dtype())) return show(tensor.ints());
  return "[" + join_shown(tensor.reals(), [](double x) { return fmt::format("{:.7g}", x); }) + "]";
}

std::vector<FieldInfo> fields_of(AttrType type) {
  std::vector<FieldInfo> found;
  for (const std::string_view declaration : split(type != nullptr ? *type : "", ';')) {
    if (const size_t gap = declaration.rfind(' '); gap != std::string_view::npos) {
      found.push_back({trim(declaration.substr(0, gap)), declaration.substr(gap + 1)});
    }
  }
  return found;
}

const Dims& Attrs::symbolic_dims() const {
  static const Dims kNone;
  return box_ ? box_->symbolic_dims : kNone;
}

Attrs Attrs::with(NodeFlag flag) const {
  Attrs changed = *this;
  changed.flags_ |= bit_of(flag);
  return changed;
}

Attrs Attrs::with_each_dim(const std::function<Dim(Dim)>& change) const {
  return symbolic_dims().empty() ? *this : with_flags_of(*this, box_->with_each_dim(change));
}

Attrs Attrs::with_flags_of(const Attrs& flagged, Attrs attrs) {
  attrs.flags_ = flagged.flags_;
  return attrs;
}

std::string Attrs::str() const {
  // In the order of NodeFlag.
  constexpr std::array kFlagNames{
      "guarded",     "distinct_places", "exact",          "signed_zero",   "is_gate",
      "any_size",    "magnified",       "channels_first", "nan_restored",  "without_nan",
      "axis_padded", "small_angles",    "sums_directly",  "as_arithmetic", "only_counts"};
  static_assert(kFlagNames.size() == static_cast<size_t>(NodeFlag::kCount));
  const std::vector<FieldInfo> declared = fields_of(type());
  const std::vector<fields::Text> values = box_ ? box_->shown() : std::vector<fields::Text>();
  std::string text;
  for (size_t i = 0; i < values.size(); ++i) {
    // A lone switch is shown only when it is on, as a flag is.
    if (!values[i] || (values.size() == 1 && values[i] == "false")) continue;
    text += fmt::format(" {}={}", declared[i].name, *values[i]);
  }
  for (size_t i = 0; i < kFlagNames.size(); ++i) {
    if (has(static_cast<NodeFlag>(i))) text += fmt::format(" {}=true", kFlagNames[i]);
  }
  return text;
}

bool Attrs::operator==(const Attrs& other) const {
  if (flags_ != other.flags_ || type() != other.type()) return false;
  return box_ == other.box_ || box_->equals(*other.box_);
}

void Attrs::fail_to_be(AttrType wanted) const {
  throw std::logic_error(
      fmt::format("the attributes {{{}}} are read as {{{}}}", box_ ? *box_->type : "", *wanted));
}

}  // namespace tensorferry
