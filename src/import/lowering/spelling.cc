#include "import/lowering/spelling.h"

#include <algorithm>

#include "ir/axes.h"
#include "ir/families/indexing.h"
#include "support/errors.h"

namespace tensorferry::lowering {
namespace {

/// How many concatenations one spelling may go through.
constexpr int kMostJoinedParts = 64;

Words every_byte() {
  Words bytes;
  for (int code = 0; code <= UINT8_MAX; ++code) bytes.emplace_back(1, static_cast<char>(code));
  return bytes;
}

Spelling spell_constant(Builder& b, const Tensor& words) {
  Ints bytes;
  Ints starts;
  Ints lengths;
  int64_t longest = 0;
  for (const std::string& word : words.strings()) {
    starts.push_back(std::ssize(bytes));
    lengths.push_back(std::ssize(word));
    longest = std::max(longest, lengths.back());
    for (const unsigned char byte : word) bytes.push_back(byte);
  }
  const auto integers = [&](const Ints& shape, const Ints& values) {
    return b.constant(Tensor::of_ints(DType::kI64, shape, values));
  };
  return {integers({std::ssize(bytes)}, bytes), integers(words.shape(), starts),
          integers(words.shape(), lengths), longest};
}

/// Where the rows of a matrix of this width begin, in this shape.
Value row_starts(Builder& b, const Dims& shape, int64_t width) {
  return b.reshape(b.iota(product(shape)) * width, shape);
}

/// Each number has a row: a column for the sign, and then its digits, flush right.
Spelling spell_integers(Builder& b, Value given) {
  const DType dtype = holds_all(DType::kI32, given.dtype()) ? DType::kI32 : DType::kI64;
  const int64_t digit_count = dtype == DType::kI32 ? 10 : kMostDigits - 1;
  Ints powers{1};
  while (std::ssize(powers) < digit_count) powers.insert(powers.begin(), powers.front() * 10);
  const Value x = b.unsqueeze(b.flatten(b.cast(given, dtype)), 1);
  const Value leading = x / b.constant(Tensor::of_ints(dtype, {digit_count}, powers));
  const Value above = b.pad_axis(b.slice_axis(leading, 1, 0, digit_count - 1), 1, 1, 0);
  const Value digits = b.apply(Op::kAbs, b.cast(leading - above * 10, DType::kI32));
  // The sign fills all places before the number, and counts only if that is negative.
  const Value is_used = b.not_equal(leading, 0) | b.equal(b.iota(digit_count), digit_count - 1);
  const Value row = b.pad_axis(b.select(is_used, digits + '0', '-'), 1, 1, 0, '-');
  const Value counted = b.cast(b.concat({b.less(x, 0), is_used}, 1), DType::kI64);
  const Value lengths = b.reshape(b.reduce(Op::kReduceSum, counted, {1}), given.shape());
  const int64_t width = digit_count + 1;
  return {b.cast(b.flatten(row), DType::kI64),
          row_starts(b, given.shape(), width) + width - lengths, lengths, width};
}

/// Both have a constant bound on their lengths.
Spelling spell_joined(Builder& b, const Spelling& x, const Spelling& y) {
  const int64_t width = (x.longest + y.longest).value();
  const Value lengths = x.lengths + y.lengths;
  const auto per_row = [&](Value each) { return b.unsqueeze(each, -1); };
  const Value columns = b.iota(width);
  const Value in_x = per_row(x.starts) + columns;
  const Value in_y = per_row(y.starts - x.lengths + x.bytes.dim(0)) + columns;
  const Value places = b.select(b.less(columns, per_row(x.lengths)), in_x, in_y);
  const Value is_inside = b.less(columns, per_row(lengths));
  const Value bytes = gather_or(b, b.concat({x.bytes, y.bytes}, 0), places, is_inside, 0, 0);
  return {b.flatten(bytes), row_starts(b, lengths.shape(), width), lengths, width};
}

std::optional<Spelling> spell_by_arithmetic(Builder& b, Value x, int& joins_left) {
  const Moves moves(x);
  const Value source = moves.source();
  std::optional<Spelling> spelling;
  if (const Tensor* words = source.constant()) {
    spelling = spell_constant(b, *words);
  } else if (source.is(Op::kFormatInteger) && source.input(0).dtype() != DType::kU64) {
    return spell_integers(b, moves.replay(b, source.input(0)));
  } else if (source.is(Op::kStringConcat) && joins_left-- > 0) {
    const auto left = spell_by_arithmetic(b, source.input(0), joins_left);
    const auto right = left ? spell_by_arithmetic(b, source.input(1), joins_left) : std::nullopt;
    if (left && right) spelling = spell_joined(b, *left, *right);
  }
  if (spelling) {
    spelling->starts = moves.replay(b, spelling->starts);
    spelling->lengths = moves.replay(b, spelling->lengths);
  }
  return spelling;
}

/// Whether each byte begins a character, in UTF-8.
Value begins_character(Builder& b, Value bytes) {
  return b.less(bytes, 0x80) | b.less_equal(0xC0, bytes);
}

/// The same strings as runs of characters, not of bytes.
Spelling in_characters(Builder& b, const Spelling& text) {
  const Value begins = b.cast(begins_character(b, text.bytes), DType::kI64);
  const Value before = b.cumsum(b.pad_axis(begins, 0, 1, 0), 0);
  const Value starts = b.gather(before, text.starts, 0);
  return {{}, starts, b.gather(before, text.starts + text.lengths, 0) - starts, text.longest};
}

}  // namespace

/// The kernel ends a string at a zero byte. So strings are first cut at those, and each piece that
/// one follows gets another byte in its place.
Ragged split_into_bytes(Builder& b, Value x) {
  const auto [texts, marks] = cut_at_characters(b, x, {std::string(1, '\0')});
  const Value stand_ins = b.gather(words_constant(b, {"0", ""}), marks, 0);
  const Value pieces = b.flatten(join_strings(b, {texts, stand_ins}));
  const Values split = b.make_all(Op::kSplitBytes, {pieces}, CountAttrs{.count = b.fresh_size()});
  const Value owners = b.take(split[0], 1, 0);
  const Value sizes = count_occurrences(b, owners, pieces.dim(0));
  const Value zero_places = b.select(b.equal(b.flatten(marks), 0), sizes - 1, -1);
  const Value is_zero = b.equal(b.gather(zero_places, owners, 0), b.take(split[0], 1, 1));
  return {b.select(is_zero, 0, place_among(b, split[1], every_byte())),
          b.reduce(Op::kReduceSum, b.reshape(sizes, texts.shape()), {1})};
}

Spelling spell(Builder& b, Value x) {
  require(x.dtype() == DType::kString, "expected strings, got {}", name_of(x.dtype()));
  int joins_left = kMostJoinedParts;
  if (const auto spelling = spell_by_arithmetic(b, x, joins_left)) return *spelling;
  const auto [bytes, lengths] = split_into_bytes(b, b.flatten(x));
  return {bytes, b.reshape(b.cumsum(lengths, 0, /*exclusive=*/true), x.shape()),
          b.reshape(lengths, x.shape()), longest_of(b, lengths)};
}

Value byte_strings(Builder& b, Value bytes) {
  return b.gather(words_constant(b, every_byte()), bytes, 0);
}

Value string_lengths(Builder& b, Value x, TextUnit unit) {
  const Spelling text = spell(b, x);
  return unit == TextUnit::kByte ? text.lengths : in_characters(b, text).lengths;
}

Value substrings(Builder& b, Value x, Value first, Value count, TextUnit unit) {
  const Spelling text = spell(b, x);
  const Spelling units = unit == TextUnit::kByte ? text : in_characters(b, text);
  first = b.cast(first, DType::kI64);
  count = b.cast(count, DType::kI64);
  first = b.select(b.less(first, 0), first + units.lengths, first);
  const Value rest = units.lengths - first;
  Value starts = units.starts + first;
  Value ends = starts + b.select(b.less(count, 0), rest, b.min(count, rest));
  if (unit == TextUnit::kCharacter) {
    // The next character may be that of another string, after a gap.
    const Value places = true_places(b, begins_character(b, b.pad_axis(text.bytes, 0, 0, 1)));
    starts = b.min(b.gather(places, starts, 0), text.starts + text.lengths);
    ends = b.min(b.gather(places, ends, 0), text.starts + text.lengths);
  }
  return join_runs(b, byte_strings(b, text.bytes), starts, ends - starts);
}

}  // namespace tensorferry::lowering
