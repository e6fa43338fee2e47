#include "formats/keras/keras1.h"

#include <set>
#include <utility>

#include "formats/keras/config.h"
#include "formats/keras/python_json.h"

namespace tensorferry::keras {
namespace {

using Renames = std::map<std::string, std::string>;

const Renames kOldClasses{
    {"AtrousConvolution1D", "Conv1D"}, {"AtrousConvolution2D", "Conv2D"},
    {"Convolution1D", "Conv1D"},       {"Convolution2D", "Conv2D"},
    {"Convolution3D", "Conv3D"},       {"SeparableConvolution2D", "SeparableConv2D"},
    {"TimeDistributedDense", "Dense"}};

const Renames kOldArguments{{"atrous_rate", "dilation_rate"},
                            {"bias", "use_bias"},
                            {"border_mode", "padding"},
                            {"dim_ordering", "data_format"},
                            {"filter_length", "kernel_size"},
                            {"inner_activation", "recurrent_activation"},
                            {"input_dtype", "dtype"},
                            {"length", "size"},
                            {"nb_filter", "filters"},
                            {"output_dim", "units"},
                            {"p", "rate"},
                            {"pool_length", "pool_size"},
                            {"sigma", "stddev"},
                            {"stride", "strides"},
                            {"subsample", "strides"},
                            {"subsample_length", "strides"}};

/// Keras 2 lists a size even for one axis.
const std::set<std::string> kSizesPerAxis{"dilation_rate", "kernel_size", "pool_size", "strides"};

const Renames kMergeModes{{"ave", "Average"}, {"concat", "Concatenate"}, {"dot", "Dot"},
                          {"max", "Maximum"}, {"mul", "Multiply"},       {"sum", "Add"}};

bool is_for_training(const std::string& key) {
  return key.ends_with("init") || key.ends_with("_regularizer") || key.ends_with("_constraint") ||
         key.starts_with("dropout") || key == "consume_less";
}

void upgrade_merge(Layer& layer) {
  const auto successor = kMergeModes.find(text_member(layer.config, "mode"));
  // One that lists `layers` joins whole Sequential models.
  if (successor == kMergeModes.end() || layer.config.contains("layers") ||
      !json_member(layer.config, {"output_mask"}).is_null()) {
    return;
  }
  layer.class_name = successor->second;
  Json config{{"name", layer.name}};
  if (layer.class_name == "Concatenate") config["axis"] = layer.config.at("concat_axis");
  if (layer.class_name == "Dot") config["axes"] = layer.config.at("dot_axes");
  layer.config = std::move(config);
}

Json renamed_arguments(const Layer& layer) {
  Json config = Json::object();
  for (const auto& [key, value] : layer.config.items()) {
    const bool is_kept =
        !kOldArguments.contains(key) || (key == "output_dim" && layer.class_name == "Embedding");
    if (is_kept && !is_for_training(key)) config[key] = value;
    if (is_kept) continue;
    const std::string& name = kOldArguments.at(key);
    config[name] = kSizesPerAxis.contains(name) && value.is_number() ? Json::array({value}) : value;
  }
  return config;
}

/// It was a dict, a size for each axis, or the four sizes in a row.
Json padding_by_axis(const Json& padding) {
  const auto pair = [](const Json& before, const Json& after) {
    return Json::array({before, after});
  };
  if (padding.is_object()) {
    const auto side = [&](const char* key) { return padding.value(key, 0); };
    return pair(pair(side("top_pad"), side("bottom_pad")),
                pair(side("left_pad"), side("right_pad")));
  }
  if (padding.size() != 4) return padding;
  return pair(pair(padding[0], padding[1]), pair(padding[2], padding[3]));
}

}  // namespace

void upgrade_config(Layer& layer, Version version) {
  if (layer.class_name == "Merge") return upgrade_merge(layer);
  if (version.major > 1 || layer.config.contains("layers") || layer.config.contains("layer"))
    return;
  if (kOldClasses.contains(layer.class_name)) layer.class_name = kOldClasses.at(layer.class_name);
  Json& config = layer.config = renamed_arguments(layer);
  for (const char* key : {"nb_row", "nb_col", "kernel_dim1", "kernel_dim2", "kernel_dim3"}) {
    if (config.contains(key)) config["kernel_size"].push_back(Json(config[key]));
    config.erase(key);
  }
  const std::string ordering = text_member(config, "data_format");
  if (ordering == "tf") config["data_format"] = "channels_last";
  if (ordering == "th") config["data_format"] = "channels_first";
  if (layer.class_name == "ZeroPadding2D") config["padding"] = padding_by_axis(config["padding"]);
  // The other modes take their statistics from the batch or the sample.
  if (layer.class_name == "BatchNormalization" && json_member(config, {"mode"}) == 0) {
    config.erase("mode");
  }
}

void complete_data_formats(Layer& model) {
  static const std::set<std::string> kSilent{"Cropping2D",   "Cropping3D",    "UpSampling2D",
                                             "UpSampling3D", "ZeroPadding2D", "ZeroPadding3D"};
  std::string format;
  for_each_layer(model, [&](const Layer& layer) {
    if (format.empty()) format = text_member(layer.config, "data_format");
  });
  for_each_layer(model, [&](Layer& layer) {
    if (!format.empty() && kSilent.contains(layer.class_name))
      layer.config.emplace("data_format", format);
  });
}

}  // namespace tensorferry::keras
