// Lays a run's tensors out as Micro's greedy planner does: the largest first, each at the lowest
// offset that is free for as long as it lives. Time goes one step for each operator, through the
// subgraphs that it calls.
#include <algorithm>
#include <map>
#include <ranges>

#include "export/tflite/profiles/micro/parts.h"
#include "ir/axes.h"

namespace tensorferry::tflite::micro {
namespace {

constexpr int64_t kBufferAlignment = 16;

struct Buffer {
  int64_t bytes = 0;
  int64_t first_use = 0;
  int64_t last_use = 0;
};

int64_t aligned(int64_t bytes) {
  return (bytes + kBufferAlignment - 1) / kBufferAlignment * kBufferAlignment;
}

Ints called_subgraphs(const Operator& op) {
  Ints called;
  for (const int slot : subgraph_slots_of(op.builtin)) called.push_back(op.option(slot));
  return called;
}

/// The bytes of each buffer that the operator's reference kernel asks for.
Ints scratch_of(const Operator& op, const Model& model) {
  constexpr int64_t kInt = sizeof(int32_t);
  if (op.inputs.empty() || op.outputs.empty()) return {};
  const TensorInfo& result = model.tensors[op.outputs.front()];
  const int64_t axes = std::ssize(model.tensors[op.inputs.front()].shape);
  const int64_t sums = is_float(result.dtype) ? 0 : element_count(result.shape);
  const auto reduced_axes = [&] { return element_count(model.tensors[op.inputs[1]].shape); };
  switch (op.builtin) {
    case Builtin::kTransposeConv:
      return {sums * (result.dtype == DType::kI16 ? 2 * kInt : kInt)};
    case Builtin::kMean:
    case Builtin::kSum:
      return {sums * kInt, axes * kInt, reduced_axes() * kInt};
    case Builtin::kReduceMax:
    case Builtin::kReduceMin:
      return {axes * kInt, reduced_axes() * kInt};
    case Builtin::kMirrorPad:
      return {axes * kInt, axes * kInt};
    default:
      return {};
  }
}

class Lifetimes {
 public:
  explicit Lifetimes(const Model& model) : model_(model), by_subgraph_(model.subgraphs.size() + 1) {
    walk(0);
  }

  /// In the order of the file's tensors, and then the scratch buffers.
  [[nodiscard]] std::vector<Buffer> buffers() const {
    std::vector<Buffer> all;
    for (const auto& own : by_subgraph_) all.insert(all.end(), own.begin(), own.end());
    return all;
  }

 private:
  void walk(int64_t index) {
    const Subgraph& subgraph = model_.subgraphs[index];
    std::vector<Buffer>& buffers = by_subgraph_[index];
    std::map<Id, size_t> places;
    const auto use = [&](const Ids& ids) {
      for (const Id id : ids) {
        if (id == kAbsent || model_.tensors[id].data || model_.tensors[id].is_resource) continue;
        const TensorInfo& tensor = model_.tensors[id];
        const auto [entry, is_new] = places.try_emplace(id, buffers.size());
        if (is_new)
          buffers.push_back(
              {element_count(tensor.shape) * static_cast<int64_t>(size_of(tensor.dtype)), now_});
        buffers[entry->second].last_use = now_;
      }
    };
    use(subgraph.inputs);
    for (const Operator& op : subgraph.operators) {
      ++now_;
      use(op.outputs);
      for (const int64_t called : called_subgraphs(op)) {
        ++now_;
        walk(called);
      }
      use(chain(op.inputs, op.outputs));
      for (const int64_t bytes : scratch_of(op, model_))
        by_subgraph_.back().push_back({bytes, now_, now_});
    }
    use(subgraph.outputs);
  }

  const Model& model_;
  std::vector<std::vector<Buffer>> by_subgraph_;  // The last are the scratch buffers.
  int64_t now_ = 0;
};

}  // namespace

int64_t planned_bytes(const Model& model) {
  const std::vector<Buffer> buffers = Lifetimes(model).buffers();
  // Of two of one size, Micro's planner places the later first.
  std::multimap<int64_t, Buffer, std::greater<>> largest_first;
  for (Buffer buffer : std::views::reverse(buffers)) {
    buffer.bytes = aligned(buffer.bytes);
    largest_first.emplace(buffer.bytes, buffer);
  }
  std::vector<std::pair<int64_t, Buffer>> placed;  // By offset.
  int64_t end = 0;
  for (const Buffer& buffer : std::views::values(largest_first)) {
    int64_t offset = 0;
    for (const auto& [start, other] : placed) {
      if (start - offset >= buffer.bytes) break;
      const bool meets = other.first_use <= buffer.last_use && buffer.first_use <= other.last_use;
      if (meets) offset = std::max(offset, start + other.bytes);
    }
    placed.emplace(std::ranges::upper_bound(placed, offset, {}, &std::pair<int64_t, Buffer>::first),
                   offset, buffer);
    end = std::max(end, offset + buffer.bytes);
  }
  return end;
}

}  // namespace tensorferry::tflite::micro
