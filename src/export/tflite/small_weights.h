#pragma once

#include <map>

#include "formats/tflite/model.h"

// The emitter writes a dequantized constant as "small weights": a float32 tensor whose data has
// another dtype. No file can hold that, so each use is settled once the operators are final.
namespace tensorferry::tflite {

inline bool is_small_weights(const TensorInfo& tensor) {
  return tensor.data && tensor.dtype == DType::kF32 && tensor.data->dtype() != DType::kF32;
}

/// The numbers that a constant stands for.
Reals reals_of(const TensorInfo& constant);

/// Makes small weights a constant of floats.
void widen(TensorInfo& weights);

/// Which operands of an operator with weights are which.
struct LayerSlots {
  size_t data = 0;
  size_t weights = 1;
  size_t bias = 2;
  /// The axis of the weights that may have a scale for each index.
  int64_t channel_axis = 0;
};

/// None for an operator that is not a convolution or a dense layer.
std::optional<LayerSlots> layer_slots_of(Builtin builtin);

/// Whether these are signed 8-bit weights round zero, with one scale or one for each channel.
bool are_symmetric_bytes(const TensorInfo& weights, int64_t channel_axis);

/// Adds the tensors that hold small weights as they are stored, each once.
class StoredForms {
 public:
  explicit StoredForms(Model& model) : model_(model) {}
  Id of(Id small_weights);

 private:
  Model& model_;
  std::map<Id, Id> known_;
};

/// Hands small weights to a hybrid kernel where they allow it, and otherwise to a DEQUANTIZE.
void settle_small_weights(Model& model, StoredForms& stored);

}  // namespace tensorferry::tflite
