#pragma once

#include <string>

namespace tensorferry::keras {

/// Whether this is an HDF5 file or a .keras archive, judged by content. No reader here takes one:
/// the Python package has Keras turn it into a SavedModel.
bool is_keras_file(const std::string& path);

}  // namespace tensorferry::keras
