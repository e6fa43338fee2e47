#pragma once

#include "formats/keras/model.h"

namespace tensorferry::keras {

/// From "2.2.4-tf" or the like. Throws Damage, or Unsupported.
Version parse_version(std::string_view text);

/// The layer that a serialized model describes, without weights. Throws Damage.
Layer read_config(Json model, Version version);

/// Calls `visit` for a layer and for all those within it, each before its own.
template <typename Visit>
void for_each_layer(Layer& layer, const Visit& visit) {
  visit(layer);
  for (Layer& inner : layer.layers) for_each_layer(inner, visit);
}

/// A setting that is true or false, or `otherwise` if the config lacks it.
bool flag_of(const Layer& layer, const char* key, bool otherwise);

}  // namespace tensorferry::keras
