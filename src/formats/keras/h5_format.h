#pragma once

#include <optional>
#include <string>

#include "formats/keras/hdf5/file.h"
#include "formats/keras/model.h"

// Keras's older use of HDF5: the config is an attribute, and each layer has a group that lists its
// weights. These throw Damage or Unsupported.
namespace tensorferry::keras {

/// The text of an attribute of the group at `path`.
std::optional<std::string> text_attribute(const hdf5::Objects& file, const std::string& path,
                                          const std::string& name);

/// The group that lists layers, if the file has this format.
std::optional<std::string> find_layer_groups(const hdf5::Objects& file);

/// `path` is that group. `has_own_config` tells that `model` was read from the same file.
void attach_layer_groups(Layer& model, const hdf5::Objects& file, const std::string& path,
                         bool has_own_config);

}  // namespace tensorferry::keras
