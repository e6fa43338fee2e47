#include "ir/families/text.h"

#include <algorithm>
#include <array>
#include <ranges>

#include "ir/axes.h"
#include "ir/op_info.h"

namespace tensorferry {
namespace {

constexpr size_t kMostMoves = 32;

bool moves_one_tensor(const Node& node) {
  if (!node.is(Trait::kMovesData) || node.types.size() != 1 || node.inputs.empty()) return false;
  const auto is_data = [&](int64_t position) { return info_of(node.op).is_data(position); };
  return is_data(0) && std::ranges::none_of(axis_range(1, std::ssize(node.inputs)), is_data);
}

}  // namespace

bool works_on_text(Op op) {
  constexpr std::array kOps{Op::kStringConcat, Op::kStringSplit,   Op::kRegexMatch,
                            Op::kRegexReplace, Op::kChangeCase,    Op::kSplitBytes,
                            Op::kStringRank,   Op::kFormatInteger, Op::kParseNumber};
  return std::ranges::count(kOps, op) > 0;
}

bool needs_extension(Op op) { return op == Op::kRegexReplace || op == Op::kSplitBytes; }

Value word_constant(Builder& b, std::string word) {
  return b.constant(Tensor::of_strings({}, {std::move(word)}));
}

Value words_constant(Builder& b, Words words) {
  const Ints shape{std::ssize(words)};
  return b.constant(Tensor::of_strings(shape, std::move(words)));
}

Value place_among(Builder& b, Value x, Words words) {
  const int64_t count = std::ssize(words);
  return b.make(Op::kLookup, {x},
                LookupAttrs{.keys = Tensor::of_strings({count}, std::move(words)),
                            .values = Tensor::of_ints(DType::kI64, {count}, axis_range(0, count)),
                            .missing = count});
}

Moves::Moves(Value x) : source_(x) {
  while (steps_.size() < kMostMoves && moves_one_tensor(*source_.node)) {
    steps_.push_back(source_.node);
    source_ = source_.input(0);
  }
}

Value Moves::replay(Builder& b, Value other) const {
  for (const Node* step : std::views::reverse(steps_)) {
    Values inputs = step->inputs;
    inputs.front() = other;
    other = b.make(step->op, inputs, step->attrs);
  }
  return other;
}

Value map_vocabulary(Builder& b, Value x, const std::function<std::string(std::string)>& change) {
  const Moves moves(x);
  const Tensor* vocabulary = moves.source().constant();
  if (vocabulary == nullptr) return {};
  Words words = vocabulary->strings();
  std::ranges::transform(words, words.begin(), change);
  return moves.replay(b, b.constant(Tensor::of_strings(vocabulary->shape(), std::move(words))));
}

}  // namespace tensorferry
