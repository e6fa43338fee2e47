#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "formats/keras/hdf5/file.h"
#include "formats/keras/model.h"

// The three ways in which a file tells whose each weight is. All throw Damage.
namespace tensorferry::keras {

struct NamedWeight {
  /// Such as "lstm/lstm_cell/kernel:0".
  std::string name;
  Tensor value;
};

/// The member of a .keras archive with this path, if there is one.
using FindMember = std::function<std::optional<Bytes>(const std::string&)>;

/// A .keras or .weights.h5 file has the attributes and positions that lead to each from the model.
void attach_by_path(Layer& model, const hdf5::Objects& weights, const FindMember& find_member,
                    Version version);

/// An .h5 file has one list for each layer of the outermost model. `has_own_config` tells
/// that the layer was read from the same file.
void attach_by_order(Layer& layer, const std::vector<NamedWeight>& weights, Version version,
                     bool has_own_config);

/// Whether such a file has a list for it, as far as its class is known.
bool expects_weights(Layer& layer, Version version);

/// TensorFlow.js goes by names. Weights that name no layer within `outer` are given to `outer`.
void attach_by_name(Layer& outer, std::vector<NamedWeight> weights);

/// A file may hold the weights of a layer that several models share with only one of its copies.
void attach_to_copies(Layer& model);

}  // namespace tensorferry::keras
