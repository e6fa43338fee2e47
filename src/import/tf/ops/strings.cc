// Ops on each string alone, and those that join strings.
#include "import/lowering/hashes.h"
#include "import/lowering/regex.h"
#include "import/lowering/spelling.h"
#include "import/tf/registry.h"
#include "import/tf/row_splits.h"
#include "import/tf/text_operands.h"
#include "ir/axes.h"
#include "ir/families/indexing.h"

namespace tensorferry::tf {
namespace {

Value change_case(Builder& b, const SourceNode& node) {
  if (!node.text("encoding", "").empty()) {
    refuse("no runtime changes the case of letters beyond ASCII as TensorFlow does");
  }
  return b.make(Op::kChangeCase, {node.input(0)}, CaseAttrs{node.op() == "StringUpper"});
}

/// A static op has as an attribute what the other has as an operand.
std::string regex_setting(const SourceNode& node, std::string_view attr, int64_t position) {
  return node.op().starts_with("Static") ? node.text(attr) : constant_word(node, position);
}

Value regex_full_match(Builder& b, const SourceNode& node) {
  return b.make(Op::kRegexMatch, {node.input(0)},
                RegexAttrs{.pattern = regex_setting(node, "pattern", 1)});
}

Value replace_matches(Builder& b, const SourceNode& node) {
  const std::string pattern = regex_setting(node, "pattern", 1);
  const std::string rewrite = regex_setting(node, "rewrite", 2);
  return lowering::regex_replace(b, node.input(0), pattern, rewrite,
                                 !node.flag("replace_global", true));
}

Value string_join(Builder& b, const SourceNode& node) {
  return lowering::join_strings(b, node.inputs(0, node.input_count()), node.text("separator", ""));
}

/// The axis that is named first changes fastest.
Value reduce_join(Builder& b, const SourceNode& node) {
  const Value x = node.input(0);
  Ints axes;
  Dims kept_shape = x.shape();
  for (const int64_t given : node.constant(1).ints()) {
    const int64_t axis = normalize_axis(given, x.rank());
    require(!contains(axes, axis), "axis {} is named twice", axis);
    axes.insert(axes.begin(), axis);
    kept_shape[axis] = 1;
  }
  const Ints others = other_axes(axes, x.rank());
  const Value rows = b.reshape(b.transpose(x, chain(others, axes)),
                               chain(pick(x.shape(), others), {product(pick(x.shape(), axes))}));
  const Value joined = lowering::join_last_axis(b, rows, node.text("separator", ""));
  return node.flag("keep_dims") ? b.reshape(joined, kept_shape) : joined;
}

Value segment_join(Builder& b, const SourceNode& node) {
  const Value x = node.input(0);
  const Value given = node.input(1);
  const Dims inner = part(x.shape(), given.rank(), x.rank());
  const Dim width = product(inner);
  const Dim count = node.dim(2, {.lower = 0});
  // Each element of the result is a segment of its own.
  const Value ids = b.flatten(b.unsqueeze(b.cast(given, DType::kI64), -1) * width + b.iota(width));
  const auto segments = RowSplits::of_lengths(b, count_occurrences(b, ids, count * width));
  const Value sorted = b.gather(b.flatten(x), stable_order(b, ids), 0);
  const Value starts = segments.starts();
  const Value joined =
      lowering::join_runs(b, sorted, starts, segments.lengths(), node.text("separator", ""));
  return b.reshape(joined, chain({count}, inner));
}

lowering::TextUnit unit_of(const SourceNode& node) {
  const std::string unit = node.text("unit", "BYTE");
  require(unit == "BYTE" || unit == "UTF8_CHAR", "there is no unit '{}'", unit);
  return unit == "BYTE" ? lowering::TextUnit::kByte : lowering::TextUnit::kCharacter;
}

Value string_length(Builder& b, const SourceNode& node) {
  return b.cast(lowering::string_lengths(b, node.input(0), unit_of(node)), DType::kI32);
}

Value substr(Builder& b, const SourceNode& node) {
  return lowering::substrings(b, node.input(0), node.input(1), node.input(2), unit_of(node));
}

Value as_string(Builder& b, const SourceNode& node) {
  const Value x = node.input(0);
  require(!is_float(x.dtype()), "no runtime prints floats as TensorFlow does");
  if (x.dtype() == DType::kString) return x;
  if (x.dtype() == DType::kBool) {
    return b.gather(words_constant(b, {"false", "true"}), b.cast(x, DType::kI32), 0);
  }
  const std::string fill = node.text("fill", "");
  require(fill.empty() || fill == "0", "its fill is '{}', but only zeros are supported", fill);
  return lowering::format_integers(b, x, node.integer("width", -1), fill.empty() ? ' ' : '0');
}

Value string_to_number(Builder& b, const SourceNode& node) {
  return b.make(Op::kParseNumber, {node.input(0)},
                CastAttrs{.dtype = node.dtype("out_type", DataType::kFloat)});
}

Value hash_of(Builder& b, const SourceNode& node, Value strings) {
  constexpr int64_t kSeed = 0xDECAFCAFFE;
  if (node.op() == "StringToHashBucket") return lowering::murmur_hash(b, strings, kSeed);
  if (node.op() == "StringToHashBucketFast") return lowering::fingerprint(b, strings);
  return lowering::sip_hash(b, strings, sip_key(node.list("key").ints));
}

Value hash_bucket(Builder& b, const SourceNode& node) {
  return lowering::on_vocabulary(b, node.input(0), [&](Value strings) {
    return lowering::to_buckets(b, hash_of(b, node, strings), node.integer("num_buckets"));
  });
}

}  // namespace

void register_string_ops(Registry& ops) {
  const OpTraits on_bytes{.limits = kNeedsBytes};
  ops.add({"StringLower", "StringUpper"}, change_case, {.limits = "no `encoding`"});
  ops.add("StringStrip", on_operands(lowering::strip));
  ops.add("StaticRegexFullMatch", regex_full_match);
  ops.add("RegexFullMatch", regex_full_match, {.limits = "a constant pattern"});
  ops.add({"StaticRegexReplace", "RegexReplace"}, replace_matches,
          {.limits = "a constant pattern; `--allow-extensions`, unless it is a word or a class"});
  ops.add("StringJoin", string_join);
  ops.add("ReduceJoin", reduce_join, {.limits = "constant axes"});
  ops.add("UnsortedSegmentJoin", segment_join);
  ops.add("StringLength", string_length, on_bytes);
  ops.add("Substr", substr, {.limits = "`--allow-extensions`"});
  ops.add("AsString", as_string, {.limits = "no floats; filled up with spaces or zeros"});
  ops.add("StringToNumber", string_to_number);
  ops.add({"StringToHashBucket", "StringToHashBucketFast", "StringToHashBucketStrong"}, hash_bucket,
          on_bytes);
}

}  // namespace tensorferry::tf
