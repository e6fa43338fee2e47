#pragma once

#include "ir/builder.h"
#include "passes/padding/size_facts.h"
#include "support/errors.h"

namespace tensorferry {

/// A tensor of this `shape`, in the first corner of `data`, whose own shape is early. The two agree
/// along the axes whose size is early. The rest of `data` holds anything.
struct Padded {
  Value data;
  Dims shape;
};
using Paddeds = std::vector<Padded>;

/// The ways to work with padded tensors that many ops share.
class Padder {
 public:
  Padder(Builder& builder, SizeFacts& size_facts) : b(builder), facts(size_facts) {}

  /// Cut or padded at the end.
  [[nodiscard]] Value fitted(Value x, int64_t axis, Dim room) const;
  [[nodiscard]] Value fitted(Value x, const Dims& room) const;
  /// `data`, which is at least as large as `shape`, without padding along the early axes.
  [[nodiscard]] Padded settled(Value data, const Dims& shape) const;
  /// Which places along these axes are not padding. It broadcasts to the data.
  [[nodiscard]] Value validity(const Padded& x, const Ints& axes) const;
  /// The data, with `filler` for the padding along these axes.
  [[nodiscard]] Value masked(const Padded& x, const Ints& axes, const Arg& filler) const;
  /// The data of operands that broadcast to `shape`, made to broadcast to one another. They have
  /// `trailing` more axes, which stay as they are.
  [[nodiscard]] Values aligned(const Paddeds& operands, const Dims& shape,
                               int64_t trailing = 0) const;
  /// An integer scalar as a size.
  [[nodiscard]] Dim late_size(Value integer, Dim most) const;

  Builder& b;
  SizeFacts& facts;
};

/// A node of the old graph, with its operands, attributes and shape in terms of the new one.
struct PaddedNode {
  Op op;
  Paddeds inputs;
  Attrs attrs;
  /// Of every result.
  Dims shape;

  [[nodiscard]] Values data() const;
};

/// The data of the results of a node that has late sizes. Throws Refusal and Unbounded.
Values apply_padded(const Padder& p, const PaddedNode& node);

// The results of the ops that make a late size.
Paddeds find_nonzero(const Padder& p, const Padded& mask);
Paddeds find_unique(const Padder& p, const Padded& x);

Paddeds branch(const Padder& p, Value condition, const std::function<Paddeds()>& then,
               const std::function<Paddeds()>& otherwise);

/// Maps a loop's state to the next condition followed by the next state. It may be called again.
using Turn = std::function<Paddeds(const Paddeds& state)>;
/// `operands` are the first condition and state. Refuses a state that keeps changing its shape.
Paddeds repeat(const Padder& p, const Paddeds& operands, const Turn& turn);
Refusal growing_state();

}  // namespace tensorferry
