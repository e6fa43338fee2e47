// The few ops on strings that some runtime has. import/lowering makes all others of these.
#include "ir/families/text.h"

#include "ir/axes.h"
#include "ir/op_info.h"
#include "support/errors.h"

namespace tensorferry {
namespace {

const Dims& shape_of_strings(const Node& node) {
  const Value x = node.input(0);
  require(x.dtype() == DType::kString, "expected strings, got {}", name_of(x.dtype()));
  return x.shape();
}

template <DType kResult>
Types infer_for_each_string(const Node& node) {
  return {{kResult, shape_of_strings(node)}};
}

Types infer_string_concat(const Node& node) {
  return {{DType::kString, broadcast_shapes(shape_of_strings(node), node.input(1).shape())}};
}

Value simplify_string_concat(Builder& b, const Node& node) {
  for (const int side : {1, 0}) {
    const Tensor* affix = node.input(side).constant();
    const Value other = node.input(1 - side);
    if (affix == nullptr || affix->size() != 1 || other.type() != node.type()) continue;
    const std::string& word = affix->strings().front();
    if (word.empty()) return other;
    const auto attach = [&](const std::string& each) {
      return side == 1 ? each + word : word + each;
    };
    if (const Value known = map_vocabulary(b, other, attach)) return known;
  }
  return {};
}

Types infer_string_split(const Node& node) {
  const auto& attrs = node.as<StringSplitAttrs>();
  require(!attrs.delimiter.empty(), "the delimiter is empty");
  const Dims& shape = shape_of_strings(node);
  return {{DType::kString, chain(shape, {attrs.width})}, {DType::kI64, shape}};
}

Value simplify_change_case(Builder& b, const Node& node) {
  const bool upper = node.as<CaseAttrs>().upper;
  const char from = upper ? 'a' : 'A';
  const char to = upper ? 'A' : 'a';
  return map_vocabulary(b, node.input(0), [&](std::string word) {
    for (char& letter : word) {
      if (from <= letter && letter <= from + ('z' - 'a')) {
        letter = static_cast<char>(letter - from + to);
      }
    }
    return word;
  });
}

Types infer_split_bytes(const Node& node) {
  require(shape_of_strings(node).size() == 1, "the strings are not a vector");
  const Dim count = node.as<CountAttrs>().count;
  return {{DType::kI64, {count, 2}}, {DType::kString, {count}}};
}

Types infer_format_integer(const Node& node) {
  const Value x = node.input(0);
  require(is_integer(x.dtype()), "expected integers, got {}", name_of(x.dtype()));
  return {{DType::kString, x.shape()}};
}

Value simplify_format_integer(Builder& b, const Node& node) {
  const Tensor* numbers = node.input(0).constant();
  if (numbers == nullptr || numbers->dtype() == DType::kU64) return {};
  Words words;
  for (const int64_t number : numbers->ints()) words.push_back(std::to_string(number));
  return b.constant(Tensor::of_strings(numbers->shape(), std::move(words)));
}

Types infer_parse_number(const Node& node) {
  const DType dtype = node.as<CastAttrs>().dtype;
  require(is_integer(dtype) || is_float(dtype), "text cannot be read as {}", name_of(dtype));
  return {{dtype, shape_of_strings(node)}};
}

}  // namespace

void define_text_ops(OpTable& table) {
  using enum Trait;
  table.define(Op::kStringConcat, "string_concat(x, y)", kNone,
               "Each string of x followed by that of y, with NumPy broadcasting.",
               {.infer = infer_string_concat, .simplify = simplify_string_concat});
  table.define<StringSplitAttrs>(
      Op::kStringSplit, "string_split(x) -> pieces, counts", kDefinesSizes,
      "Cuts each string at the `delimiter`, from the left and at most `most_cuts` times. The "
      "pieces lie along a new last axis of `width`, which is filled up with empty strings. An "
      "empty string has one piece or none.",
      {infer_string_split});
  table.define<RegexAttrs>(Op::kRegexMatch, "regex_match(x)", kNone,
                           "Whether each whole string matches the RE2 `pattern`.",
                           {infer_for_each_string<DType::kBool>});
  table.define<RegexAttrs>(Op::kRegexReplace, "regex_replace(x)", kNone,
                           "Puts the `rewrite` in the place of each match of the RE2 `pattern`, or "
                           "`only_first`. A run fails if a string holds a zero byte.",
                           {infer_for_each_string<DType::kString>});
  table.define<CaseAttrs>(
      Op::kChangeCase, "change_case(x)", kNone,
      "ASCII letters in lower or `upper` case. Other letters stay.",
      {.infer = infer_for_each_string<DType::kString>, .simplify = simplify_change_case});
  table.define<CountAttrs>(
      Op::kSplitBytes, "split_bytes(x) -> places, bytes", kDefinesSizes,
      "The `count` bytes of a vector of strings without zero bytes, each as a string. A row of the "
      "places says which string a byte is in, and where.",
      {infer_split_bytes});
  table.define(Op::kStringRank, "string_rank(x)", kNone,
               "For each string of a vector, how many distinct ones sort before it, byte by byte.",
               {infer_for_each_string<DType::kI64>});
  table.define(Op::kFormatInteger, "format_integer(x)", kNone, "Integers as decimal strings.",
               {.infer = infer_format_integer, .simplify = simplify_format_integer});
  table.define<CastAttrs>(Op::kParseNumber, "parse_number(x)", kNone,
                          "The numbers of `dtype` that the strings spell.", {infer_parse_number});
}

}  // namespace tensorferry
