#include "export/common/promises.h"

#include <unordered_set>

namespace tensorferry {

std::string Promise::demand() const {
  return (kind == Kind::kAtMost    ? "at most "
          : kind == Kind::kAtLeast ? "at least "
                                   : "") +
         size.str();
}

std::vector<Promise> promises_of(const Values& inputs) {
  std::vector<Promise> promises;
  std::unordered_set<const Atom*> defined;
  for (size_t input = 0; input < inputs.size(); ++input) {
    const Dims& shape = inputs[input].shape();
    for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
      const Dim size = shape[axis];
      if (size.is_constant()) continue;
      const bool is_new = defined.insert(size.symbols().front()).second;
      if (!is_new || size.as_atom() == nullptr) promises.push_back({input, axis, size});
      if (const int64_t most = size.bounds().upper; most != Bounds::kNoUpper) {
        promises.push_back({input, axis, most, Promise::Kind::kAtMost, !is_new});
      }
      // JAX asks of every size that it is not 0, which is not worth a check in every run.
      if (size.symbols().front()->bounds.lower > 1) {
        promises.push_back({input, axis, size.bounds().lower, Promise::Kind::kAtLeast, !is_new});
      }
    }
  }
  return promises;
}

std::vector<Promise> promises_of(const Graph& graph) {
  std::vector<Promise> promises = promises_of(graph.main.params);
  std::erase_if(promises, [](const Promise& promise) { return promise.is_implied; });
  return promises;
}

}  // namespace tensorferry
