// Between strings in UTF-8 and their code points.
#include <array>

#include "import/lowering/spelling.h"
#include "import/tf/registry.h"
#include "import/tf/row_splits.h"
#include "ir/families/indexing.h"

namespace tensorferry::tf {
namespace {

constexpr int64_t kLongestCharacter = 4;
/// Each byte after the first has this mark, and a digit to this base.
constexpr int64_t kContinuation = 0x80;
constexpr int64_t kUtf8Base = 64;
/// The mark in the first byte, by the number of bytes.
constexpr std::array<int64_t, kLongestCharacter + 1> kLeadMarks{0, 0, 0xC0, 0xE0, 0xF0};

struct ErrorPolicy {
  /// "strict" fails where the others differ, so it can go as either.
  bool drops;
  int64_t replacement;
};

ErrorPolicy policy_for_utf8(const SourceNode& node, std::string_view encoding_attr) {
  const std::string encoding = node.text(encoding_attr);
  require(encoding == "UTF-8" || encoding == "utf-8" || encoding == "UTF8" || encoding == "utf8",
          "its encoding is {}, but only UTF-8 is supported", encoding);
  return {node.text("errors", "replace") == "ignore", node.integer("replacement_char", 0xFFFD)};
}

Value is_within(Builder& b, Value x, const Arg& lowest, const Arg& highest) {
  return b.less_equal(lowest, x) & b.less_equal(x, highest);
}

/// How many of the bounds each element has reached.
Value bounds_reached(Builder& b, Value x, const Dims& bounds) {
  const Value reached = b.less_equal(b.vector(bounds), b.unsqueeze(x, -1));
  return b.reduce(Op::kReduceSum, b.cast(reached, DType::kI64), {-1});
}

Value lead_marks(Builder& b, Value sizes) {
  return b.gather(b.vector(to_dims(kLeadMarks)), sizes, 0);
}

/// What would be read from each byte on.
struct Decoded {
  Value code;
  Value is_valid;
  /// Whether it is not part of what an earlier byte begins.
  Value is_first;
};

/// What is malformed counts as one error for as long as it could still have become a character.
Decoded decode_at_each_byte(Builder& b, Value bytes, Value bytes_left) {
  const Dim count = bytes.dim(0);
  const Value size = b.gather(b.vector({1, 0, 2, 3, 4, 0}),
                              bounds_reached(b, bytes, {0x80, 0xC2, 0xE0, 0xF0, 0xF5}), 0);
  // The second byte must rule out longer forms than needed, surrogates, and what is beyond Unicode.
  const auto is = [&](int64_t lead) { return b.cast(b.equal(bytes, lead), DType::kI64); };
  Value lowest = kContinuation + is(0xE0) * 0x20 + is(0xF0) * 0x10;
  Value highest = 0xBF - is(0xED) * 0x20 - is(0xF4) * 0x30;
  Decoded decoded{bytes - lead_marks(b, size), b.equal(size, 1), b.full(DType::kBool, {count}, 1)};
  Value goes_on = decoded.is_first;
  for (int64_t i = 1; i < kLongestCharacter; ++i) {
    const Value next = b.slice_axis(b.pad_axis(bytes, 0, 0, i), 0, i, count);
    goes_on = goes_on & b.less(i, b.min(size, bytes_left)) & is_within(b, next, lowest, highest);
    decoded.code = b.select(goes_on, decoded.code * kUtf8Base + next - kContinuation, decoded.code);
    decoded.is_valid = decoded.is_valid | (goes_on & b.equal(size, i + 1));
    decoded.is_first = decoded.is_first & ~b.slice_axis(b.pad_axis(goes_on, 0, i, 0), 0, 0, count);
    lowest = b.scalar(DType::kI64, kContinuation);
    highest = lowest + (kUtf8Base - 1);
  }
  return decoded;
}

Values unicode_decode(Builder& b, const SourceNode& node) {
  const ErrorPolicy policy = policy_for_utf8(node, "input_encoding");
  const lowering::Ragged text = lowering::split_into_bytes(b, b.flatten(node.input(0)));
  const auto rows = RowSplits::of_lengths(b, text.lengths);
  const Value offsets = rows.columns();
  const Value bytes = b.assume(text.values, offsets.shape());
  auto [code, is_valid, is_kept] =
      decode_at_each_byte(b, bytes, b.gather(text.lengths, rows.rows(), 0) - offsets);
  if (policy.drops) is_kept = is_kept & is_valid;
  if (node.flag("replace_control_characters")) is_valid = is_valid & b.less(0x1F, code);
  const Value kept = true_places(b, is_kept);
  const Value before = b.cumsum(b.pad_axis(b.cast(is_kept, DType::kI64), 0, 1, 0), 0);
  Values results{
      b.cast(b.gather(before, rows.splits(), 0), node.dtype("Tsplits", DataType::kInt64)),
      b.cast(b.gather(b.select(is_valid, code, policy.replacement), kept, 0), DType::kI32)};
  if (node.op() == "UnicodeDecodeWithOffsets") {
    require(!policy.drops, "offsets are not supported where errors are ignored");
    results.push_back(b.gather(offsets, kept, 0));
  }
  return results;
}

Value unicode_encode(Builder& b, const SourceNode& node) {
  const ErrorPolicy policy = policy_for_utf8(node, "output_encoding");
  const Value given = b.cast(node.input(0), DType::kI64);
  require(given.rank() == 1, "the code points are {}, not a vector", to_string(given.type()));
  const Value is_valid = is_within(b, given, 0, 0x10FFFF) & ~is_within(b, given, 0xD800, 0xDFFF);
  const Value code = b.select(is_valid, given, policy.replacement);
  const Value size = bounds_reached(b, code, {0, 0x80, 0x800, 0x10000});
  // Each character has a row of bytes, flush right.
  const Value place = b.vector({4, 3, 2, 1});
  const Value leading = b.unsqueeze(code, 1) / b.vector({1 << 18, 1 << 12, 1 << 6, 1});
  const Value lead = leading + b.unsqueeze(lead_marks(b, size), 1);
  const Value bytes = b.select(b.equal(place, b.unsqueeze(size, 1)), lead,
                               b.apply(Op::kFloorMod, leading, kUtf8Base) + kContinuation);
  const Value is_used =
      b.less_equal(place, b.unsqueeze(policy.drops ? b.select(is_valid, size, 0) : size, 1));
  const Value characters =
      lowering::join_last_axis(b, b.select(is_used, lowering::byte_strings(b, bytes), 0));
  const RowSplits rows(b, node.input(1));
  const Value starts = rows.starts();
  return lowering::join_runs(b, characters, starts, rows.lengths());
}

}  // namespace

void register_unicode_ops(Registry& ops) {
  constexpr std::string_view kLimits = "UTF-8; `--allow-extensions`";
  ops.add("UnicodeDecode", unicode_decode,
          {.outputs = "row_splits char_values", .limits = kLimits});
  ops.add("UnicodeDecodeWithOffsets", unicode_decode,
          {.outputs = "row_splits char_values char_to_byte_starts", .limits = kLimits});
  ops.add("UnicodeEncode", unicode_encode, {.limits = "UTF-8"});
}

}  // namespace tensorferry::tf
