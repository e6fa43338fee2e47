#pragma once

#include <deque>
#include <stdexcept>

#include "ir/graph.h"

namespace tensorferry {

/// A `T` for each value of one graph. Neighbours in the graph are neighbours in memory, which makes
/// it several times faster than a hash table once a graph is larger than the cache.
template <typename T>
class ValueMap {
 public:
  /// Adds a default `T` if there is none. References stay valid.
  T& operator[](Value value) {
    if (number_of(value) >= slots_.size()) slots_.resize(number_of(value) + 1);
    Slot& slot = slots_[number_of(value)];
    if (slot.node == nullptr) slot.node = value.node;
    if (slot.node != value.node) throw std::logic_error("values of two graphs are mixed");
    return slot.item;
  }

  /// Null if there is none.
  [[nodiscard]] const T* find(Value value) const {
    if (!value || number_of(value) >= slots_.size()) return nullptr;
    const Slot& slot = slots_[number_of(value)];
    return slot.node == value.node ? &slot.item : nullptr;
  }

  [[nodiscard]] const T& at(Value value) const {
    if (const T* item = find(value)) return *item;
    throw std::logic_error("a value is used before it is defined");
  }

  [[nodiscard]] T get(Value value, const T& otherwise = {}) const {
    const T* item = find(value);
    return item != nullptr ? *item : otherwise;
  }

 private:
  struct Slot {
    const Node* node = nullptr;
    T item{};
  };

  static size_t number_of(Value value) { return value.node->first_value + value.index; }

  std::deque<Slot> slots_;
};

}  // namespace tensorferry
