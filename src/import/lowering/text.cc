#include "import/lowering/text.h"

#include "import/lowering/spelling.h"
#include "ir/axes.h"
#include "support/errors.h"

namespace tensorferry::lowering {
namespace {

constexpr std::string_view kAsciiSpaces = " \t\n\v\f\r";

Words ascii_spaces() {
  Words spaces;
  for (const char space : kAsciiSpaces) spaces.emplace_back(1, space);
  return spaces;
}

Value concat_strings(Builder& b, Value x, Value y) { return b.make(Op::kStringConcat, {x, y}); }

struct Pieces {
  Value pieces;
  Value counts;

  /// Whether each piece has at least so many after it.
  [[nodiscard]] Value is_before_last(Builder& b, int64_t others) const {
    return b.less(b.iota(pieces.dim(-1)), b.unsqueeze(counts - others, -1));
  }
};

Pieces pieces_between(Builder& b, Value x, const std::string& delimiter,
                      std::optional<int64_t> most_cuts = {}) {
  const Values results =
      b.make_all(Op::kStringSplit, {x}, StringSplitAttrs{delimiter, most_cuts, b.fresh_size()});
  return {results[0], results[1]};
}

Value followed_by(Builder& b, Value x, Value where, const std::string& word) {
  return word.empty() ? x : concat_strings(b, x, b.select(where, word_constant(b, word), 0));
}

/// Halves the last axis.
Value concat_pairs(Builder& b, Value x) {
  const Dim half = ceil_div(x.dim(-1), 2);
  const Value padded = x.dim(-1) == half * 2 ? x : b.pad_axis(x, -1, 0, 1);
  const Value left = b.slice_axis(x, -1, 0, half, 2);
  return concat_strings(b, left, b.slice_axis(padded, -1, 1, half, 2));
}

Ragged kept_pieces(Builder& b, Value pieces, Value is_kept) {
  const Value values = b.gather_nd(pieces, b.nonzero(is_kept));
  return {values, b.reduce(Op::kReduceSum, b.cast(is_kept, DType::kI64), {-1})};
}

Value has_text(Builder& b, Value x) { return b.not_equal(x, word_constant(b, "")); }

/// How many of the texts so far along the last axis are not empty.
Value texts_seen(Builder& b, Value texts, bool exclusive = false, bool reverse = false) {
  return b.cumsum(b.cast(has_text(b, texts), DType::kI64), -1, exclusive, reverse);
}

/// After the first `most_cuts` words, the rest is one piece, even if it is empty.
Ragged first_words_and_rest(Builder& b, Value x, int64_t most_cuts) {
  const Words spaces = ascii_spaces();
  const auto [texts, marks] = cut_at_characters(b, x, spaces);
  const Value seen = texts_seen(b, texts);
  const Value is_rest = b.less(most_cuts, seen);
  const Value rest = rejoin(
      b, {b.select(is_rest, texts, 0), b.select(is_rest, marks, std::ssize(spaces))}, spaces);
  const Value has_rest = b.less_equal(most_cuts, b.slice_axis(seen, 1, seen.dim(1) - 1, 1));
  const Value pieces = b.concat({texts, b.unsqueeze(rest, 1)}, 1);
  return kept_pieces(b, pieces, b.concat({has_text(b, texts) & ~is_rest, has_rest}, 1));
}

}  // namespace

Dim longest_of(Builder& b, Value lengths) {
  const Value longest = b.reduce(Op::kReduceMax, b.pad_axis(b.flatten(lengths), 0, 0, 1), {0});
  return b.dims_of(longest, {.lower = 0}).front();
}

Value join_strings(Builder& b, const Values& parts, const std::string& separator) {
  require(!parts.empty(), "there is nothing to join");
  Value joined = parts.front();
  for (const Value next : part(parts, 1, std::ssize(parts))) {
    joined = concat_strings(b, concat_strings(b, joined, word_constant(b, separator)), next);
  }
  return joined;
}

Value join_last_axis(Builder& b, Value x, const std::string& separator) {
  const Dim width = x.dim(-1);
  const Dims shape = part(x.shape(), 0, x.rank() - 1);
  if (!separator.empty()) x = followed_by(b, x, b.less(b.iota(width), width - 1), separator);
  if (width.is_constant()) {
    while (x.dim(-1).value() > 1) x = concat_pairs(b, x);
  } else {
    const auto goes_on = [&](Value rest) { return b.less(b.scalar(DType::kI64, 1), rest.dim(-1)); };
    x = b.while_loop(goes_on(x), {x}, [&](const Values& now) {
           const Value next = concat_pairs(b, now.front());
           return Values{goes_on(next), next};
         }).front();
  }
  return b.assume(b.take(always_lt(0, x.dim(-1)) ? x : b.pad_axis(x, -1, 0, 1), -1, 0), shape);
}

Value join_runs(Builder& b, Value values, Value starts, Value lengths,
                const std::string& separator) {
  const Value columns = b.iota(longest_of(b, lengths));
  const Value counts = b.unsqueeze(lengths, -1);
  const Value is_inside = b.less(columns, counts);
  const Value places = b.select(is_inside, b.unsqueeze(starts, -1) + columns, values.dim(0));
  const Value rows = b.gather(b.pad_axis(values, 0, 0, 1), places, 0);
  return join_last_axis(b, followed_by(b, rows, b.less(columns + 1, counts), separator));
}

Value replace_word(Builder& b, Value x, const std::string& word, const std::string& replacement,
                   bool only_first) {
  if (word == replacement) return x;
  const Pieces cut =
      pieces_between(b, x, word, only_first ? std::optional<int64_t>(1) : std::nullopt);
  return join_last_axis(b, followed_by(b, cut.pieces, cut.is_before_last(b, 1), replacement));
}

/// A string can be split at only one word. So the first character serves as a fence, and is put on
/// both sides of each of the others. Between fences the second stands for the first, and for itself
/// if it is doubled.
CutText cut_at_characters(Builder& b, Value x, const Words& characters) {
  const std::string& fence = characters.front();
  if (characters.size() == 1) {
    const Pieces cut = pieces_between(b, x, fence);
    return {cut.pieces, b.cast(~cut.is_before_last(b, 1), DType::kI64)};
  }
  Words codes = characters;
  codes[0] = characters[1];
  codes[1] = characters[1] + characters[1];
  x = replace_word(b, x, characters[1], codes[1]);
  for (size_t i = 0; i < codes.size(); ++i) {
    x = replace_word(b, x, i == 0 ? fence : codes[i], fmt::format("{0}{1}{0}", fence, codes[i]));
  }
  const Value pieces = pieces_between(b, x, fence).pieces;
  const Dim count = floor_div(pieces.dim(-1), 2) + 1;
  const Value padded = b.pad_axis(pieces, -1, 0, 2);
  return {b.slice_axis(padded, -1, 0, count, 2),
          place_among(b, b.slice_axis(padded, -1, 1, count, 2), codes)};
}

Value rejoin(Builder& b, const CutText& cut, Words replacements) {
  replacements.emplace_back();
  const Value marks = b.gather(words_constant(b, std::move(replacements)), cut.marks, 0);
  return join_last_axis(b, concat_strings(b, cut.texts, marks));
}

Value strip(Builder& b, Value x) {
  const Value known = map_vocabulary(b, x, [](std::string word) {
    word.erase(word.find_last_not_of(kAsciiSpaces) + 1);
    return word.erase(0, word.find_first_not_of(kAsciiSpaces));
  });
  if (known) return known;
  const Words spaces = ascii_spaces();
  const auto [texts, marks] = cut_at_characters(b, x, spaces);
  const Value follows_text = b.less(0, texts_seen(b, texts));
  const Value is_inner = follows_text & b.less(0, texts_seen(b, texts, true, true));
  return rejoin(b, {texts, b.select(is_inner, marks, std::ssize(spaces))}, spaces);
}

Ragged split_at_word(Builder& b, Value x, const std::string& delimiter,
                     std::optional<int64_t> most_cuts) {
  if (most_cuts == 0) return {x, b.full(DType::kI64, x.shape(), 1)};
  if (delimiter.empty()) {
    return most_cuts ? first_words_and_rest(b, x, *most_cuts)
                     : split_at_any(b, x, ascii_spaces(), /*keeps_empty=*/false);
  }
  const auto [pieces, counts] = pieces_between(b, x, delimiter, most_cuts);
  const Pieces at_least_one{b.pad_axis(pieces, 1, 0, 1), b.max(counts, 1)};
  return kept_pieces(b, at_least_one.pieces, at_least_one.is_before_last(b, 0));
}

Ragged split_at_any(Builder& b, Value x, const Words& characters, bool keeps_empty) {
  for (const std::string& each : characters) x = replace_word(b, x, each, characters.front());
  const Pieces cut = pieces_between(b, x, characters.front());
  if (!keeps_empty) return kept_pieces(b, cut.pieces, has_text(b, cut.pieces));
  const Value is_piece = cut.is_before_last(b, 0);
  return kept_pieces(b, cut.pieces, is_piece & b.unsqueeze(has_text(b, x), 1));
}

Value format_integers(Builder& b, Value x, int64_t width, char filler) {
  const Value plain = b.make(Op::kFormatInteger, {x});
  if (width <= 1) return plain;
  // With zeros, the least int64 then needs none, and so need not lose its sign.
  const int64_t widest = filler == '0' ? kMostDigits : 1024;
  require(width <= widest && x.dtype() != DType::kU64, "{} cannot be filled up to a width of {}",
          name_of(x.dtype()), width);
  Words fillers;
  for (int64_t count = 0; count < width; ++count) fillers.emplace_back(count, filler);
  Value missing = b.max(width - spell(b, plain).lengths, 0);
  if (filler != '0') {
    return concat_strings(b, b.gather(words_constant(b, fillers), missing, 0), plain);
  }
  for (int64_t count = 0; count < width; ++count) fillers.push_back("-" + fillers[count]);
  x = b.cast(x, DType::kI64);
  const Value moves_sign = b.less(x, 0) & b.less(0, missing);
  missing = missing + b.cast(moves_sign, DType::kI64) * width;
  const Value digits = b.make(Op::kFormatInteger, {b.select(moves_sign, -x, x)});
  return concat_strings(b, b.gather(words_constant(b, fillers), missing, 0), digits);
}

}  // namespace tensorferry::lowering
