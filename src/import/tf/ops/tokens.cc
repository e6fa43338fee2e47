// Splitting strings into tokens, and joining those into n-grams.
#include <algorithm>

#include "import/lowering/spelling.h"
#include "import/tf/registry.h"
#include "import/tf/row_splits.h"
#include "import/tf/text_operands.h"
#include "ir/families/indexing.h"

namespace tensorferry::tf {
namespace {

constexpr int64_t kWidestNgram = 1024;

Value strings_to_split(const SourceNode& node) {
  const Value x = node.input(0);
  require(x.rank() == 1, "the strings are {}, not a vector", to_string(x.type()));
  return x;
}

Values as_sparse_tokens(Builder& b, const lowering::Ragged& tokens) {
  return RowSplits::of_lengths(b, tokens.lengths).as_sparse(tokens.values);
}

Values split_at_characters(Builder& b, const SourceNode& node) {
  const Value x = strings_to_split(node);
  const bool keeps_empty = !node.flag("skip_empty", true);
  Words characters;
  for (const unsigned char byte : constant_word(node, 1)) {
    require(byte < 0x80, "its delimiters are not ASCII, so it would cut characters apart");
    characters.emplace_back(1, byte);
  }
  if (!characters.empty()) {
    return as_sparse_tokens(b, lowering::split_at_any(b, x, characters, keeps_empty));
  }
  const auto [bytes, lengths] = lowering::split_into_bytes(b, x);
  return as_sparse_tokens(b, {lowering::byte_strings(b, bytes), lengths});
}

Values split_at_separator(Builder& b, const SourceNode& node) {
  const int64_t most = node.integer("maxsplit", -1);
  return as_sparse_tokens(b,
                          lowering::split_at_word(b, strings_to_split(node), constant_word(node, 1),
                                                  most < 0 ? std::nullopt : std::optional(most)));
}

class Ngrams {
 public:
  Ngrams(Builder& b, const SourceNode& node)
      : b_(b),
        tokens_(node.input(0)),
        rows_(b, node.input(1)),
        separator_(node.text("separator")),
        pads_{node.text("left_pad"), node.text("right_pad")},
        pad_width_(node.integer("pad_width")) {
    require(tokens_.rank() == 1, "the tokens are {}, not a vector", to_string(tokens_.type()));
    require(pad_width_ <= kWidestNgram, "its pad_width is {}", pad_width_);
  }

  [[nodiscard]] lowering::Ragged of_width(int64_t width) const {
    require(0 < width && width <= kWidestNgram, "an n-gram cannot have {} tokens", width);
    const int64_t padding = pad_width_ < 0 ? width - 1 : std::min(pad_width_, width - 1);
    const Dim size = tokens_.dim(0);
    // Without any tokens, TensorFlow makes no n-grams of padding either.
    const Value counts = b_.max(rows_.lengths() + (2 * padding - width + 1), 0) * min(size, 1);
    const auto grams = RowSplits::of_lengths(b_, counts);
    const Value starts = b_.gather(rows_.starts(), grams.rows(), 0);
    const Value lengths = b_.gather(rows_.lengths(), grams.rows(), 0);
    const Value table = b_.concat({tokens_, words_constant(b_, pads_)}, 0);
    Values parts;
    for (int64_t i = 0; i < width; ++i) {
      const Value column = grams.columns() + (i - padding);
      Value places = starts + column;
      if (padding > 0) {
        places = b_.select(b_.less(column, lengths), places, size + 1);
        places = b_.select(b_.less(column, 0), size, places);
      }
      parts.push_back(b_.gather(table, places, 0));
    }
    return {lowering::join_strings(b_, parts, separator_), counts};
  }

  /// One n-gram of each whole row that has tokens, but none of the `others`.
  [[nodiscard]] lowering::Ragged of_short_rows(Value others) const {
    const Value is_short = b_.equal(others, 0) & b_.less(0, rows_.lengths());
    const Value picked = true_places(b_, is_short);
    const Value starts = b_.gather(rows_.starts(), picked, 0);
    const Value lengths = b_.gather(rows_.lengths(), picked, 0);
    const auto padding = static_cast<size_t>(std::max<int64_t>(pad_width_, 0));
    Values parts(padding, word_constant(b_, pads_.front()));
    parts.push_back(lowering::join_runs(b_, tokens_, starts, lengths, separator_));
    parts.insert(parts.end(), padding, word_constant(b_, pads_.back()));
    return {lowering::join_strings(b_, parts, separator_), b_.cast(is_short, DType::kI64)};
  }

 private:
  Builder& b_;
  Value tokens_;
  RowSplits rows_;
  std::string separator_;
  Words pads_;
  int64_t pad_width_;
};

/// The values of each row of the first part, then of the same row of the second, and so on.
Value interleave_rows(Builder& b, const std::vector<lowering::Ragged>& parts, Value starts) {
  if (parts.size() == 1) return parts.front().values;
  Values values;
  Values places;
  for (const lowering::Ragged& each : parts) {
    const auto rows = RowSplits::of_lengths(b, each.lengths);
    const Value firsts = b.gather(starts, rows.rows(), 0);
    values.push_back(b.assume(each.values, firsts.shape()));
    places.push_back(firsts + rows.columns());
    starts = starts + each.lengths;
  }
  const Value order = invert_order(b, b.concat(places, 0));
  return b.gather(b.concat(values, 0), order, 0);
}

Values string_ngrams(Builder& b, const SourceNode& node) {
  const Ngrams ngrams(b, node);
  std::vector<lowering::Ragged> parts;
  Value totals = b.full(DType::kI64, {node.input(1).dim(0) - 1}, 0);
  const auto add = [&](const lowering::Ragged& part) {
    parts.push_back(part);
    totals = totals + part.lengths;
  };
  for (const int64_t width : node.list("ngram_widths").ints) add(ngrams.of_width(width));
  if (node.flag("preserve_short_sequences")) add(ngrams.of_short_rows(totals));
  const auto rows = RowSplits::of_lengths(b, totals);
  return {interleave_rows(b, parts, rows.starts()), b.cast(rows.splits(), node.input(1).dtype())};
}

}  // namespace

void register_token_ops(Registry& ops) {
  ops.add("StringSplit", split_at_characters,
          {.outputs = "indices values shape",
           .limits = "constant ASCII delimiters; with none, `--allow-extensions`"});
  ops.add("StringSplitV2", split_at_separator,
          {.outputs = "indices values shape", .limits = "a constant separator"});
  ops.add("StringNGrams", string_ngrams, {.outputs = "ngrams ngrams_splits"});
}

}  // namespace tensorferry::tf
