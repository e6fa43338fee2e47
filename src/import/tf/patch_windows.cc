#include "import/tf/patch_windows.h"

#include "import/tf/image_layout.h"
#include "ir/families/spatial.h"

namespace tensorferry::tf {
namespace {

Window window_of(Builder& b, const SourceNode& node, const Dims& sizes) {
  const ImageLayout layout(b, node);
  return layout.window(sizes, layout.spatial_steps(node.list("ksizes").ints),
                       node.list("strides").ints, node.list("rates").ints);
}

/// Where a long stride leaves cells over, the 3D kernel centres its windows. The 2D one does not.
/// This moves `x` under the windows, or with a `direction` of -1 back again.
Value centred(Builder& b, const SourceNode& node, Value x, const Window& window, int direction) {
  if (node.op() != "ExtractVolumePatches" || node.text("padding") != "SAME") return x;
  for (int64_t i = 0; i < std::ssize(window); ++i) {
    const Dim shift = floor_div(cells_left_over(window[i], x.dim(i + 1)), 2) * direction;
    x = pad_or_crop(b, x, i + 1, -shift, shift);
  }
  return x;
}

}  // namespace

Value take_patches(Builder& b, const SourceNode& node, Value x) {
  const Window window = window_of(b, node, spatial_sizes(x));
  return b.patches(centred(b, node, x, window, 1), window);
}

Value fold_patches(Builder& b, const SourceNode& node, Value patches, const Dims& sizes) {
  const Window window = window_of(b, node, sizes);
  return centred(b, node, b.fold(patches, window, sizes), window, -1);
}

}  // namespace tensorferry::tf
