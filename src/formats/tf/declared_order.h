#pragma once

#include <string_view>

#include "formats/tf/model.h"

// A signature's maps forget the order in which the author declared its tensors, but other parts
// of a SavedModel may remember it. Where they do not, these leave the signature as it is.
namespace tensorferry::tf {

/// From the order in which the signature's wrapper passes its inputs to the author's function.
void restore_input_order(const GraphDef& graph, Signature& signature);

/// From the JSON with which Keras 2 describes a functional model.
void restore_output_order(std::string_view keras_description, Signature& signature);

}  // namespace tensorferry::tf
