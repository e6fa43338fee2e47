#pragma once

#include "import/tf/source_node.h"

namespace tensorferry::tf {

/// How many cells lie behind the last SAME window, as they can when the stride exceeds the kernel.
Dim cells_left_over(const WindowAxis& axis, Dim size);

/// Reads a node's data_format and window attributes, and presents its images as channels-last.
class ImageLayout {
 public:
  ImageLayout(Builder& b, const SourceNode& node);

  [[nodiscard]] Value enter(Value image) const;
  [[nodiscard]] Value leave(Value image) const;

  /// The entries for the spatial axes, from a list with one for every axis.
  template <typename T>
  [[nodiscard]] std::vector<T> spatial(const std::vector<T>& per_axis) const {
    require(per_axis.size() > 2, "a list of sizes or strides is too short");
    const int skipped = channels_first_ ? 2 : 1;
    return {per_axis.begin() + skipped, per_axis.end() - (2 - skipped)};
  }

  /// The same for kernel sizes, strides or rates, which must be 1 for batch and channels.
  [[nodiscard]] Ints spatial_steps(const Ints& per_axis) const;

  /// The window over an image with these spatial `sizes`, padded as the node says.
  /// Empty `strides` or `rates` are all 1.
  [[nodiscard]] Window window(const Dims& sizes, const Ints& kernel, const Ints& strides,
                              const Ints& rates = {}) const;

 private:
  Builder& b_;
  const SourceNode& node_;
  bool channels_first_;
};

}  // namespace tensorferry::tf
