#include "import/keras/call_order.h"

#include <algorithm>
#include <map>
#include <ranges>

#include "import/keras/arguments.h"

namespace tensorferry::keras {

CallGraph::CallGraph(const Layer& model) : model_(model) {
  for (int layer = 0; layer < std::ssize(model.layers); ++layer) {
    first_calls_.push_back(calls_.size());
    const std::vector<Call>& calls = model.layers[layer].calls;
    for (int call = 0; call < std::ssize(calls); ++call) {
      calls_.push_back({layer, call});
      operands_.push_back(tensors_in(calls[call]));
    }
  }
}

std::vector<size_t> CallGraph::depth_first(const std::vector<TensorRef>& outputs) const {
  enum class Visit { kNotYet, kBegun, kDone };
  std::vector<Visit> visits(size(), Visit::kNotYet);
  std::vector<size_t> done;
  std::vector<std::pair<size_t, size_t>> stack;
  const auto start = [&](const TensorRef& tensor) {
    Visit& visit = visits[number_of(tensor)];
    require(visit != Visit::kBegun, "the layer '{}' depends on its own result",
            model_.layers[tensor.layer].name);
    if (visit == Visit::kDone) return;
    visit = Visit::kBegun;
    stack.emplace_back(number_of(tensor), 0);
  };
  for (const TensorRef& output : outputs) {
    for (start(output); !stack.empty();) {
      auto& [number, next] = stack.back();
      if (next < operands_[number].size()) {
        start(operands_[number][next++]);
        continue;
      }
      visits[number] = Visit::kDone;
      done.push_back(number);
      stack.pop_back();
    }
  }
  return done;
}

std::vector<size_t> CallGraph::order(const std::vector<TensorRef>& outputs) const {
  std::vector<size_t> calls = depth_first(outputs);
  std::ranges::reverse(calls);
  // Calls of one depth run in the order in which they got one.
  std::vector<size_t> met;
  std::vector<int64_t> depths(size(), -1);
  const auto deepen = [&](size_t number, int64_t depth) {
    if (depths[number] < 0) met.push_back(number);
    return depths[number] = std::max(depths[number], depth);
  };
  std::vector<int64_t> layer_depths(model_.layers.size());
  for (const size_t number : calls) {
    int64_t& depth = layer_depths[calls_[number].layer];
    depth = deepen(number, depth);
    for (const TensorRef& operand : operands_[number]) deepen(number_of(operand), depth + 1);
  }
  std::multimap<int64_t, size_t, std::greater<>> deepest_first;
  for (const size_t number : met) deepest_first.emplace(depths[number], number);
  std::ranges::copy(std::views::values(deepest_first), met.begin());
  return met;
}

}  // namespace tensorferry::keras
