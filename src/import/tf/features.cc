#include "import/tf/features.h"

#include <algorithm>

#include "import/common/decoding.h"
#include "ir/axes.h"
#include "support/text.h"

namespace tensorferry::tf {
namespace {

constexpr size_t kMostShownOfDefault = 8;

bool varies(const Feature& feature) {
  return feature.layout != Feature::Layout::kDense ||
         (!feature.shape.empty() && feature.shape.front() < 0);
}

std::string shown_default(const Tensor& fallback) {
  std::vector<std::string> elements;
  if (fallback.dtype() == DType::kString) {
    for (const std::string& text : fallback.strings()) elements.push_back('"' + text + '"');
  } else if (is_float(fallback.dtype())) {
    for (const double x : fallback.reals())
      elements.push_back(fmt::format("{}", static_cast<float>(x)));
  } else {
    for (const int64_t x : fallback.ints()) elements.push_back(std::to_string(x));
  }
  if (std::ranges::count(elements, elements.front()) == std::ssize(elements)) elements.resize(1);
  return join_some(elements, kMostShownOfDefault);
}

std::string meaning_of_values(const Feature& feature) {
  if (varies(feature) || feature.has_steps || feature.fallback.size() == 0) return "";
  const Tensor* known = feature.fallback.constant();
  return "for a record that lacks it, feed " +
         (known != nullptr ? shown_default(*known) : "the default that the model computes");
}

/// Its values, then its number of steps if it has any, and then its lengths if they vary.
std::vector<DecodedPart> parts_of_feature(const Feature& feature) {
  const SizeSpecs steps = feature.has_steps ? SizeSpecs{SizeSpec{1, "T"}} : SizeSpecs();
  const std::string kind = feature.has_steps ? "step_" : "";
  SizeSpecs sizes = steps;
  for (const int64_t size : feature.layout == Feature::Layout::kDense ? feature.shape : Ints{-1}) {
    sizes.push_back(size < 0 ? SizeSpec{1, "L"} : SizeSpec{size});
  }
  std::vector<DecodedPart> parts{
      {kind + "values", feature.name, "", feature.dtype, sizes, meaning_of_values(feature)}};
  if (feature.has_steps) {
    parts.push_back({"steps",
                     feature.name,
                     "_steps",
                     DType::kI64,
                     {},
                     "how many steps each record has; the feature is padded with anything"});
  }
  if (varies(feature)) {
    parts.push_back({kind + "lengths", feature.name, "_lengths", DType::kI64, steps,
                     fmt::format("how many values each {} has, or 0 if it lacks them; the feature "
                                 "is padded with anything",
                                 feature.has_steps ? "step" : "record")});
  }
  return parts;
}

/// Values whose axis behind those of `lengths` is padded.
class PaddedRows {
 public:
  PaddedRows(Builder& b, Value values, Value lengths)
      : b_(b), values_(values), axis_(lengths.rank()), lengths_(b.clamp(lengths, 0, width())) {}

  [[nodiscard]] Value lengths() const { return lengths_; }
  /// Which places along the axis hold values.
  [[nodiscard]] Value mask() const {
    return b_.less(b_.iota(width()), b_.unsqueeze(lengths_, axis_));
  }
  [[nodiscard]] Value longest() const {
    return b_.reduce(Op::kReduceMax, b_.pad_axis(b_.flatten(lengths_), 0, 1, 0), {0});
  }

  /// As wide as the longest, and padded with `filler`.
  [[nodiscard]] Value trimmed(Value filler) const {
    const Dims inner(values_.rank() - axis_ - 1, 1);
    const Value keeps = b_.reshape(mask(), chain(mask().shape(), inner));
    const Dim size = b_.dims_of(longest(), {.lower = 0}).front();
    return b_.slice_axis(b_.select(keeps, values_, filler), axis_, 0, min(size, width()));
  }

 private:
  [[nodiscard]] Dim width() const { return values_.dim(axis_); }

  Builder& b_;
  Value values_;
  int64_t axis_;
  Value lengths_;
};

Value splits_for(Builder& b, Value lengths, DType dtype) {
  return b.cast(b.cumsum(b.pad_axis(b.flatten(lengths), 0, 1, 0), 0), dtype);
}

Values dense_results(Builder& b, const Feature& feature, const Values& parts) {
  if (parts.size() == 1) return parts;
  require(parts.size() == 2, "a dense feature list has a size that varies");
  const PaddedRows rows(b, parts[0], parts[1]);
  if (!feature.has_steps) return {rows.trimmed(b.reshape(feature.fallback, {}))};
  const Value nothing = feature.dtype == DType::kString ? b.constant(Tensor::of_strings({}, {""}))
                                                        : b.scalar(feature.dtype, 0);
  return {rows.trimmed(nothing), rows.lengths()};
}

Values results_for(Builder& b, const Feature& feature, const Values& parts) {
  if (feature.layout == Feature::Layout::kDense) return dense_results(b, feature, parts);
  const Value values = parts.front();
  Value lengths = parts.back();
  Values shape{b.vector(parts[1].shape())};
  std::optional<PaddedRows> steps;
  if (feature.has_steps) {
    steps.emplace(b, values, parts[1]);
    lengths = b.select(steps->mask(), lengths, 0);
    shape.push_back(b.flatten(steps->longest()));
  }
  const PaddedRows rows(b, values, lengths);
  const Value indices = b.nonzero(rows.mask());
  const Value stored = b.gather_nd(values, indices);
  if (feature.layout == Feature::Layout::kSparse) {
    return {indices, stored, b.concat(chain(shape, {b.flatten(rows.longest())}), 0)};
  }
  if (!steps) return {stored, splits_for(b, rows.lengths(), feature.split_dtype)};
  const Value of_steps = b.gather_nd(rows.lengths(), b.nonzero(steps->mask()));
  return {stored, splits_for(b, steps->lengths(), feature.split_dtype),
          splits_for(b, of_steps, feature.split_dtype)};
}

}  // namespace

std::vector<Values> parse_features(Import& import, Value records,
                                   const std::vector<Feature>& features) {
  require(records.rank() <= 1, "it takes one record or a vector of them");
  std::vector<DecodedPart> parts;
  Ints starts{0};
  for (const Feature& feature : features) {
    parts = chain(std::move(parts), parts_of_feature(feature));
    starts.push_back(std::ssize(parts));
  }
  Values decoded;
  for (const Operand& each : decode(import, records, "tf.Example records", parts)) {
    decoded.push_back(each.tensor());
  }
  std::vector<Values> results;
  for (size_t i = 0; i < features.size(); ++i) {
    results.push_back(
        results_for(import.builder(), features[i], part(decoded, starts[i], starts[i + 1])));
  }
  return results;
}

}  // namespace tensorferry::tf
