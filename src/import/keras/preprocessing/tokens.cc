#include "import/keras/preprocessing/tokens.h"

#include "import/keras/functions/invocation.h"
#include "import/lowering/regex.h"
#include "import/lowering/text.h"
#include "ir/axes.h"

namespace tensorferry::keras {
namespace {

/// Empty for None.
std::string named_step(const LayerCall& layer, std::string_view key) {
  if (layer.has(key) && !layer.setting(key).is_string()) {
    throw Refusal(fmt::format("its {} is a function, which the file does not hold", key),
                  "export the model as a SavedModel, and convert that");
  }
  return layer.text(key, "");
}

Value standardize_text(Builder& b, const LayerCall& layer, Value x) {
  const std::string how = named_step(layer, "standardize");
  const bool does_both = how == "lower_and_strip_punctuation";
  if (how.empty()) return x;
  if (does_both || how == "lower") x = tensorflow_value(layer, "StringLower", {x});
  if (how == "lower") return x;
  require(does_both || how == "strip_punctuation", "it cannot standardize by '{}'", how);
  return lowering::regex_replace(b, x, "[[:punct:]]", "", /*only_first=*/false);
}

Tokens split_into_words(Builder& b, Value x) {
  const auto [words, counts] = lowering::split_at_word(b, b.flatten(x), "", std::nullopt);
  return {words, b.cumsum(b.pad_axis(counts, 0, 1, 0), 0), x.shape()};
}

Tokens split_into_characters(Builder& b, const LayerCall& layer, Value x) {
  const Operands decoded =
      tensorflow_op(layer, "UnicodeDecode", {x}, {{"input_encoding", "UTF-8"}});
  const Value codes = decoded.at(1).tensor();
  const Value characters = tensorflow_value(
      layer, "UnicodeEncode", {codes, b.iota(codes.size() + 1)}, {{"output_encoding", "UTF-8"}});
  return {characters, decoded.front().tensor(), x.shape()};
}

Tokens split_text(Builder& b, const LayerCall& layer, Value x) {
  const std::string how = named_step(layer, "split");
  if (how.empty()) return {x};
  if (x.rank() > 1) x = b.reshape(x, part(x.shape(), 0, x.rank() - 1));
  if (how == "whitespace") return split_into_words(b, x);
  require(how == "character", "it cannot split by '{}'", how);
  return split_into_characters(b, layer, x);
}

Tokens ngrams_of(Builder& b, const LayerCall& layer, Tokens tokens) {
  constexpr int64_t kWidest = 1024;
  Ints widths = layer.integers("ngrams");
  if (layer.setting("ngrams").is_number()) {
    widths = axis_range(1, std::min(widths.front(), kWidest + 1) + 1);
  }
  if (!tokens.row_splits) {
    const Value x = tokens.values;
    require(x.rank() > 0, "a scalar has no n-grams");
    const Dims shape = part(x.shape(), 0, x.rank() - 1);
    tokens = {b.flatten(x), b.iota(product(shape) + 1) * x.dim(-1), shape};
  }
  const Operands grams = tensorflow_op(layer, "StringNGrams", {tokens.values, tokens.row_splits},
                                       {{"ngram_widths", widths},
                                        {"separator", " "},
                                        {"left_pad", ""},
                                        {"right_pad", ""},
                                        {"pad_width", 0}});
  return {grams.front().tensor(), grams.at(1).tensor(), tokens.shape};
}

}  // namespace

Value Tokens::as_dense(Builder& b, const LayerCall& layer, Value each, int64_t filler) const {
  if (!row_splits) return each;
  const Operands operands{b.scalar(DType::kI64, -1), each, b.scalar(each.dtype(), filler),
                          row_splits};
  const Value rows = tensorflow_value(layer, "RaggedTensorToTensor", operands,
                                      {{"row_partition_types", "ROW_SPLITS"}});
  return b.reshape_axes(rows, 0, 1, shape);
}

Tokens tokenize(Builder& b, const LayerCall& layer) {
  const Tokens tokens = split_text(b, layer, standardize_text(b, layer, layer.input()));
  return layer.has("ngrams") ? ngrams_of(b, layer, tokens) : tokens;
}

}  // namespace tensorferry::keras
