#pragma once

#include <optional>
#include <unordered_map>

#include "ir/graph.h"

namespace tensorferry {

/// Thrown for a late size that nothing bounds.
struct Unbounded {
  Dim size;
};

/// What pad_to_bounds knows of the symbols at one place in a graph.
///
/// A size is early if it follows from the shapes of the inputs, and late if it depends on data.
class SizeFacts {
 public:
  /// Says that this symbol is late, and which source node it comes from.
  void add_late(Dim symbol, const std::shared_ptr<const Origin>& origin);
  [[nodiscard]] bool is_late(Dim size) const;
  [[nodiscard]] bool any_late(const Dims& sizes) const;
  /// The source nodes that make it late.
  [[nodiscard]] std::vector<const Origin*> causes(Dim size) const;

  /// Says that a late size is never above this early one.
  void limit(Dim size, Dim most) { limits_.try_emplace(size, most); }
  void restore_limits(const SizeFacts& earlier) { limits_ = earlier.limits_; }
  /// An early size that is never below this one.
  [[nodiscard]] std::optional<Dim> most(Dim size) const { return bound(size, true); }
  /// The same, as the length of an axis. Throws Unbounded.
  [[nodiscard]] Dim room_for(Dim size) const;

 private:
  // Early sizes that are upper bounds, or else lower ones.
  [[nodiscard]] std::optional<Dim> bound(Dim size, bool upper) const;
  [[nodiscard]] std::optional<Dim> bound_of_sum(Dim size, bool upper) const;
  [[nodiscard]] std::optional<Dim> bound_of_product(const Dims& factors, bool upper) const;
  [[nodiscard]] std::optional<Dim> bound_of_atom(const Atom& atom, bool upper) const;

  std::unordered_map<const Atom*, std::shared_ptr<const Origin>> late_;
  std::unordered_map<Dim, Dim, DimHash> limits_;
};

}  // namespace tensorferry
