#pragma once

#include "formats/keras/model.h"

// These rewrite the weights of one layer as Keras 2 on TensorFlow has them. Weights that do not
// fit the layer stay, for the importer to refuse.
namespace tensorferry::keras {

/// Keras 1 had a kernel for each gate, and other orders of a convolution's axes.
void upgrade_weights(Layer& layer);

/// Theano mirrors a convolution's kernel. Throws Unsupported where it also pads differently.
void adapt_theano_weights(Layer& layer);

}  // namespace tensorferry::keras
