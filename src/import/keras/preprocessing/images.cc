// The preprocessing layers that resize images, or raise their contrast.
#include "import/keras/images.h"

#include "import/keras/functions/pictures.h"
#include "import/keras/preprocessing/augmentation.h"
#include "import/keras/registry.h"
#include "import/lowering/slicing.h"
#include "ir/families/indexing.h"
#include "ir/families/sampling.h"
#include "ir/families/spatial.h"

namespace tensorferry::keras {
namespace {

/// `translate` takes and gives channels-last batches in the compute dtype.
Translator picture_layer(Value (*translate)(Builder&, const LayerCall&, Value)) {
  return [=](Builder& b, const LayerCall& layer) {
    const Pictures pictures(b, b.cast(layer.input(), layer.compute_dtype()), layer);
    return pictures.restore(translate(b, layer, pictures.batch()));
  };
}

Dims sizes_wanted(const LayerCall& layer) { return {layer.count("height"), layer.count("width")}; }

Value resizing(Builder& b, const LayerCall& layer) {
  const DType dtype = layer.compute_dtype();
  // Keras 2 interpolates in float32, and truncates what it casts to integers.
  const Pictures pictures(b, b.cast(layer.input(), layer.is_keras3() ? dtype : DType::kF32), layer);
  return b.cast(pictures.restore(resize_pictures(b, layer, pictures.batch(), sizes_wanted(layer))),
                dtype);
}

Value scaled_to(Builder& b, Value x, const Dims& sizes) {
  return spatial_sizes(x) == sizes ? x : b.cast(resize_by_name(b, x, sizes, "bilinear"), x.dtype());
}

/// An image that is too small for the crop is enlarged.
Value center_crop(Builder& b, const LayerCall& layer, Value x) {
  const Dims wanted = sizes_wanted(layer);
  const Dim spare = min(x.dim(1) - wanted[0], x.dim(2) - wanted[1]);
  const Dims largest = largest_in_proportion(x, wanted);
  const Dims kept{if_less(spare, 0, largest[0], wanted[0]),
                  if_less(spare, 0, largest[1], wanted[1])};
  return scaled_to(b, crop_centre(b, x, kept[0], kept[1]), wanted);
}

Value random_crop(Builder& b, const LayerCall& layer, Value x) {
  require_inference(layer);
  const Dims wanted = sizes_wanted(layer);
  if (layer.version() >= Version{3, 8}) return x;
  const Dims largest = largest_in_proportion(x, wanted);
  if (layer.version() < Version{3, 6})
    return scaled_to(b, crop_centre(b, x, largest[0], largest[1]), wanted);
  // The two versions between start where that crop would, but take no more than is wanted.
  const Dim top = floor_div(x.dim(1) - largest[0], 2);
  const Dim left = floor_div(x.dim(2) - largest[1], 2);
  return scaled_to(
      b, crop_box(b, x, top, left, min(wanted[0], x.dim(1) - top), min(wanted[1], x.dim(2) - left)),
      wanted);
}

constexpr int64_t kLevels = 256;
constexpr double kBrightest = kLevels - 1;

/// Maps the layer's `value_range` to that from 0 to 255, and back.
class ValueRange {
 public:
  explicit ValueRange(const LayerCall& layer) {
    if (!layer.has("value_range")) return;
    const Reals ends =
        constant_tensor(layer.setting("value_range"), "value_range", DType::kF64).reals();
    require(ends.size() == 2, "its value_range is no pair");
    lowest_ = ends[0];
    width_ = ends[1] - ends[0];
  }
  [[nodiscard]] Value enter(Value x) const {
    return is_usual() ? x : (x - lowest_) / width_ * kBrightest;
  }
  [[nodiscard]] Value leave(Value x) const {
    return is_usual() ? x : x / kBrightest * width_ + lowest_;
  }

 private:
  [[nodiscard]] bool is_usual() const { return lowest_ == 0 && width_ == kBrightest; }

  double lowest_ = 0;
  double width_ = kBrightest;
};

/// Keras takes the extremes over axes 1 and 2, whatever the data_format says.
Value auto_contrast(Builder& b, const LayerCall& layer) {
  const Value given = b.cast(layer.input(), layer.compute_dtype());
  const ValueRange range(layer);
  const Value x = range.enter(given);
  const Ints axes{-3, -2};
  const Value low = b.reduce(Op::kReduceMin, x, axes, true);
  const Value scale = kBrightest / (b.reduce(Op::kReduceMax, x, axes, true) - low);
  const Value stretched = x * scale - low * scale;
  return b.select(b.apply(Op::kIsNan, stretched), given,
                  range.leave(b.clamp(stretched, 0, kBrightest)));
}

/// [tiles, levels]: the level to which each tile maps each level, from how often it has each.
Value equalizing_tables(Builder& b, Value counts, Dim pixels, double clip_limit) {
  const Value total = b.scalar(DType::kF32, pixels);
  if (clip_limit > 0) {
    const Value clipped = b.min(counts, clip_limit * total / kLevels);
    counts = clipped + b.reduce(Op::kReduceSum, counts - clipped, {1}, true) / kLevels;
  }
  const Value reached = b.cumsum(counts, 1);
  const Value first = b.slice_axis(reached, 1, 0, 1);
  const Value rest = b.select(b.equal(total, first), 1, total - first);
  return b.clamp((reached - first) * kBrightest / rest, 0, kBrightest);
}

/// Each pixel blends the tables of the four tiles whose centres lie around it.
Value adaptive_equalization(Builder& b, const LayerCall& layer, Value given) {
  const ValueRange range(layer);
  const Ints grid = layer.for_each_axis("tile_grid_size", 2, 8);
  require(grid[0] > 0 && grid[1] > 0, "its grid has no tiles");
  const Dims tile{ceil_div(given.dim(1), grid[0]), ceil_div(given.dim(2), grid[1])};
  const Dims margins{0, tile[0] * grid[0] - given.dim(1), tile[1] * grid[1] - given.dim(2), 0};
  const Value x = range.enter(b.cast(given, DType::kF32));
  const Value levels = b.cast(b.clamp(x, 0, kBrightest), DType::kI64);
  // Where the entry for each of `pixels` lies in the table of the tile in this row and column.
  const auto entries = [&](Value pixels, Value row, Value column) {
    const Value tiles = (places_along(b, pixels.shape(), 0) * grid[0] + row) * grid[1] + column;
    return (tiles * x.dim(3) + b.iota(x.dim(3))) * kLevels + pixels;
  };
  const Value padded = lowering::mirror_pad(b, levels, Dims(4, 0), margins, true);
  const Value own_row = places_along(b, padded.shape(), 1) / tile[0];
  const Value own = entries(padded, own_row, places_along(b, padded.shape(), 2) / tile[1]);
  const Dim tile_count = x.dim(0) * grid[0] * grid[1] * x.dim(3);
  const Value counts =
      b.cast(count_occurrences(b, b.flatten(own), tile_count * kLevels), DType::kF32);
  const Value tables = b.flatten(equalizing_tables(b, b.reshape(counts, {tile_count, kLevels}),
                                                   tile[0] * tile[1], layer.real("clip_limit", 4)));
  const auto blend = [&](int axis, const auto& of_tile) {
    const Value place =
        b.cast(places_along(b, x.shape(), axis), DType::kF32) / tile[axis - 1] - 0.5;
    const Value below = b.apply(Op::kFloor, place);
    const Value first = of_tile(clamped_index(b, below, grid[axis - 1]));
    return lerp(first, of_tile(clamped_index(b, below + 1, grid[axis - 1])), place - below);
  };
  const Value y = blend(1, [&](Value row) {
    return blend(2,
                 [&](Value column) { return b.gather(tables, entries(levels, row, column), 0); });
  });
  return b.cast(range.leave(y), given.dtype());
}

}  // namespace

void register_image_layers(Registry& layers) {
  constexpr std::string_view kBoxes = "bounding_box_format data_format";
  layers.add("Resizing", resizing, {.autocasts = false, .harmless = kBoxes});
  layers.add("CenterCrop", picture_layer(center_crop), {.harmless = kBoxes});
  layers.add("RandomCrop", picture_layer(random_crop), {.harmless = kBoxes});
  layers.add("AutoContrast", auto_contrast, {.harmless = kBoxes, .since = {3, 0}});
  layers.add("ContrastLimitedAdaptiveHistogramEqualization", picture_layer(adaptive_equalization),
             {.harmless = kBoxes, .since = {3, 0}});
}

}  // namespace tensorferry::keras
