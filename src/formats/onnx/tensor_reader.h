#pragma once

#include "formats/onnx/stored_model.h"

namespace tensorferry::onnx {

/// Reads the tensors of one model, wherever their elements lie. Throws Damage or FileError.
class TensorReader {
 public:
  /// Adds each file of external data to those of the model.
  explicit TensorReader(StoredModel& model) : model_(model) {}

  StoredTensor dense(std::string_view message);
  StoredTensor sparse(std::string_view message);

 private:
  /// `size` bytes from where the tensor's entries say.
  Bytes external(std::string_view message, uint64_t size);
  const Bytes& data_file(std::string_view location);

  StoredModel& model_;
  std::map<std::string_view, Bytes> data_files_;
  int64_t densified_bytes_ = 0;
};

/// Appends the values of a repeated field of integers.
void append_varints(Ints& values, std::string_view run);

}  // namespace tensorferry::onnx
