// The layers that change images only in training. At inference they just cast them.
#include "import/keras/preprocessing/augmentation.h"

#include "import/keras/registry.h"

namespace tensorferry::keras {
namespace {

struct Augmentation {
  std::string_view name;
  std::string_view arguments;
  Version since = {3, 0};
  bool only_keras2 = false;
};

constexpr Version kBothVersions;

constexpr Augmentation kAugmentations[] = {
    {"AugMix", "value_range num_chains chain_depth factor alpha all_ops interpolation"},
    {"CutMix", "factor"},
    {"Equalization", "bins value_range"},
    {"MaxNumBoundingBoxes", "max_number fill_value"},
    {"MixUp", "alpha"},
    {"Mosaic", "offset"},
    {"RandAugment", "value_range num_ops factor interpolation"},
    {"RandomBrightness", "factor value_range", kBothVersions},
    {"RandomColorDegeneration", "factor value_range"},
    {"RandomColorJitter",
     "value_range brightness_factor contrast_factor saturation_factor hue_factor"},
    {"RandomContrast", "factor value_range", kBothVersions},
    {"RandomElasticTransform", "factor scale interpolation fill_mode fill_value value_range"},
    {"RandomErasing", "factor scale fill_value value_range"},
    {"RandomFlip", "mode", kBothVersions},
    {"RandomGaussianBlur", "factor kernel_size sigma value_range"},
    {"RandomGrayscale", "factor"},
    {"RandomHeight", "factor interpolation", kBothVersions, true},
    {"RandomHue", "factor value_range"},
    {"RandomInvert", "factor value_range"},
    {"RandomPerspective", "factor scale interpolation fill_value"},
    {"RandomPosterization", "factor value_range"},
    {"RandomRotation", "factor fill_mode fill_value interpolation value_range", kBothVersions},
    {"RandomSaturation", "factor value_range"},
    {"RandomSharpness", "factor value_range"},
    {"RandomShear", "x_factor y_factor fill_mode fill_value interpolation"},
    {"RandomTranslation", "height_factor width_factor fill_mode fill_value interpolation",
     kBothVersions},
    {"RandomWidth", "factor interpolation", kBothVersions, true},
    {"RandomZoom", "height_factor width_factor fill_mode fill_value interpolation", kBothVersions},
    {"Solarization", "value_range addition_factor threshold_factor"},
};

Value cast_images(Builder& b, const LayerCall& layer) {
  require_inference(layer);
  layer.ignore("bounding_box_format data_format");
  return b.cast(layer.input(), layer.compute_dtype());
}

Value keep_images(Builder& /*b*/, const LayerCall& layer) {
  require_inference(layer);
  return layer.input();
}

}  // namespace

void require_inference(const LayerCall& layer) {
  layer.ignore("rng_type");
  if (!layer.is_training()) return;
  throw Refusal("it is called with training=True, which turns its augmentation on",
                "call it without training=True, and save the model again");
}

void register_augmentation_layers(Registry& layers) {
  for (const auto& [name, arguments, since, only_keras2] : kAugmentations) {
    // Keras 2's two layers that change the size are also the two that leave integers alone.
    layers.add(name, only_keras2 ? keep_images : cast_images,
               {.harmless = arguments, .since = since, .only_keras2 = only_keras2});
  }
}

}  // namespace tensorferry::keras
