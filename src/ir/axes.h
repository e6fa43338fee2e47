#pragma once

#include <algorithm>
#include <numeric>
#include <vector>

#include "shape/dim.h"

// Small operations on lists of sizes and axes.
namespace tensorferry {

/// first, first + 1, ..., end - 1.
inline Ints axis_range(int64_t first, int64_t end) {
  Ints axes(std::max<int64_t>(end - first, 0));
  std::iota(axes.begin(), axes.end(), first);
  return axes;
}

inline bool contains(const Ints& axes, int64_t axis) {
  return std::ranges::find(axes, axis) != axes.end();
}

/// The axes below `rank` that are not in `axes`.
inline Ints other_axes(const Ints& axes, int64_t rank) {
  Ints others = axis_range(0, rank);
  std::erase_if(others, [&](int64_t axis) { return contains(axes, axis); });
  return others;
}

/// The axes whose size is not known to be 1.
inline Ints long_axes(const Dims& shape) {
  Ints axes = axis_range(0, std::ssize(shape));
  std::erase_if(axes, [&](int64_t axis) { return shape[axis] == 1; });
  return axes;
}

/// `items[positions[i]]` for each i. With a permutation, the shape after that transpose.
template <typename T>
std::vector<T> pick(const std::vector<T>& items, const Ints& positions) {
  std::vector<T> picked;
  for (const int64_t position : positions) picked.push_back(items.at(position));
  return picked;
}

template <typename T>
std::vector<T> part(const std::vector<T>& items, int64_t first, int64_t end) {
  return pick(items, axis_range(first, end));
}

template <typename T>
std::vector<T> chain(std::vector<T> first, const std::vector<T>& second,
                     const std::vector<T>& third = {}) {
  first.insert(first.end(), second.begin(), second.end());
  first.insert(first.end(), third.begin(), third.end());
  return first;
}

inline Ints inverse_permutation(const Ints& perm) {
  Ints inverse(perm.size());
  for (size_t i = 0; i < perm.size(); ++i) inverse.at(perm[i]) = i;
  return inverse;
}

/// `shape` with 1s in front, up to `rank`.
inline Dims left_padded(const Dims& shape, int64_t rank) {
  return chain(Dims(std::max<int64_t>(rank - std::ssize(shape), 0), 1), shape);
}

inline Dims broadcast_shapes(const Dims& a, const Dims& b) {
  Dims shape = left_padded(a, std::ssize(b));
  std::ranges::transform(shape, left_padded(b, std::ssize(a)), shape.begin(), broadcast);
  return shape;
}

}  // namespace tensorferry
