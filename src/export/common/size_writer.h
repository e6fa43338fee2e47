#pragma once

#include <optional>
#include <unordered_map>
#include <utility>

#include "export/common/promises.h"
#include "ir/graph.h"

namespace tensorferry {

/// kQuotient divides numbers that are not negative; kBroadcast is as in Atom.
enum class SizeOp { kAdd, kSub, kMul, kMin, kMax, kQuotient, kFloorDiv, kBroadcast };

/// Turns symbolic sizes into a target's ops, from the shapes and values that define their symbols.
/// A `Handle` names an integer tensor in the target's graph. A size is a vector of one element,
/// unless the target overrides `fixed_size` and `as_vector`.
template <typename Handle>
class SizeWriter {
 public:
  virtual ~SizeWriter() = default;

  Handle vector(const Dims& elements) {
    if (is_static(elements)) return fixed_sizes(to_ints(elements));
    std::vector<Handle> parts;
    Ints fixed;
    for (const Dim element : elements) {
      if (element.is_constant()) {
        fixed.push_back(element.value());
        continue;
      }
      if (!fixed.empty()) parts.push_back(fixed_sizes(std::exchange(fixed, {})));
      parts.push_back(as_vector(size(element)));
    }
    if (!fixed.empty()) parts.push_back(fixed_sizes(fixed));
    return parts.size() == 1 ? parts.front() : join_sizes(parts);
  }

  /// Says that the elements of this vector are these symbols.
  void bind(const Dims& symbols, const Handle& elements) {
    for (int64_t i = 0; i < std::ssize(symbols); ++i) {
      sources_[symbols[i].as_atom()] = {elements, false, i};
    }
  }

 protected:
  // A target should write each distinct call of these once.
  virtual Handle fixed_sizes(const Ints& values) = 0;
  virtual Handle shape_of(const Handle& tensor) = 0;
  virtual Handle element_of(const Handle& sizes, int64_t index) = 0;
  virtual Handle combine_sizes(SizeOp op, const Handle& left, const Handle& right) = 0;
  virtual Handle join_sizes(const std::vector<Handle>& parts) = 0;
  virtual Handle fixed_size(int64_t value) { return fixed_sizes({value}); }
  virtual Handle as_vector(const Handle& size) { return size; }

  /// Takes the symbols in this shape from `tensor`, unless they have a source already.
  void learn_shape(const Dims& shape, const Handle& tensor) {
    for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
      if (shape[axis].offset() != 0 || shape[axis].terms().size() != 1) continue;
      const auto& [multiple, factors] = shape[axis].terms().front();
      if (factors.size() == 1 && factors.front()->kind == Atom::Kind::kSymbol) {
        sources_.try_emplace(factors.front(), Source{tensor, true, axis, multiple});
      }
    }
  }

  /// A size that is 0 just if `input` keeps the promise.
  Handle breach_of(const Promise& promise, const Handle& input) {
    const Handle actual = element_of(shape_of(input), promise.axis);
    if (promise.kind == Promise::Kind::kAtMost) {
      return combine_sizes(SizeOp::kQuotient, actual, size(promise.size + 1));
    }
    const Handle wanted = size(promise.size);
    const bool is_least = promise.kind == Promise::Kind::kAtLeast;
    return combine_sizes(SizeOp::kSub,
                         is_least ? combine_sizes(SizeOp::kMin, actual, wanted) : actual, wanted);
  }

  /// What is computed inside a region is not there after it.
  void enter_region() { known_.emplace_back(); }
  void leave_region() { known_.pop_back(); }

  virtual Handle size(Dim dim) {
    if (dim.is_constant()) return fixed_size(dim.value());
    for (const auto& sizes : known_) {
      if (const auto found = sizes.find(dim); found != sizes.end()) return found->second;
    }
    std::optional<Handle> total;
    for (const Term& term : dim.terms()) {
      const bool subtracts = total && term.coefficient == -1;
      const Handle part = product_of(term.factors, subtracts ? 1 : term.coefficient);
      total = total ? combine_sizes(subtracts ? SizeOp::kSub : SizeOp::kAdd, *total, part) : part;
    }
    if (dim.offset() != 0) total = combine_sizes(SizeOp::kAdd, total.value(), size(dim.offset()));
    return known_.back()[dim] = total.value();
  }

 private:
  /// The symbol is element `index` of `tensor`, or of its shape, divided by `multiple`.
  struct Source {
    Handle tensor;
    bool in_shape = true;
    int64_t index = 0;
    int64_t multiple = 1;
  };

  Handle product_of(const std::vector<const Atom*>& factors, int64_t coefficient) {
    Handle result = size(*factors.front());
    for (size_t i = 1; i < factors.size(); ++i) {
      result = combine_sizes(SizeOp::kMul, result, size(*factors[i]));
    }
    return coefficient == 1 ? result : combine_sizes(SizeOp::kMul, result, size(coefficient));
  }

  Handle size(const Atom& atom) {
    if (atom.kind != Atom::Kind::kSymbol) {
      const Handle left = size(atom.left);
      return combine_sizes(op_of(atom), left, size(atom.right));
    }
    const auto& [tensor, in_shape, index, multiple] = sources_.at(&atom);
    const Handle element = element_of(in_shape ? shape_of(tensor) : tensor, index);
    return multiple == 1 ? element : combine_sizes(SizeOp::kQuotient, element, size(multiple));
  }

  static SizeOp op_of(const Atom& atom) {
    if (atom.kind == Atom::Kind::kMin) return SizeOp::kMin;
    if (atom.kind == Atom::Kind::kMax) return SizeOp::kMax;
    if (atom.kind == Atom::Kind::kBroadcast) return SizeOp::kBroadcast;
    const bool is_natural = always_le(0, atom.left) && always_le(0, atom.right);
    return is_natural ? SizeOp::kQuotient : SizeOp::kFloorDiv;
  }

  std::unordered_map<const Atom*, Source> sources_;
  std::vector<std::unordered_map<Dim, Handle, DimHash>> known_{1};
};

}  // namespace tensorferry
