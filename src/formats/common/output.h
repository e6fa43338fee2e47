#pragma once

#include "formats/common/file_content.h"

namespace tensorferry {

/// Protobuf and FlatBuffers end at 2^31 bytes, and some of their readers a little before.
constexpr int64_t kLargestMessage = 2'000'000'000;

/// Where a writer puts a model.
struct Output {
  ByteSink file;
  /// Writes a second file into the same folder, and returns the name that it chose.
  std::function<std::string(const FileContent&)> data_file;
  /// In a larger model, the weights lie outside the format's message.
  int64_t largest_message = kLargestMessage;
};

/// Whether a constant moves out of a message that is too large. Tools expect sizes and axes inside.
bool is_weight(const Tensor& tensor);

/// Throws ConversionError if `message`, which holds no weights, is still too large.
void require_fit(const FileContent& message);

}  // namespace tensorferry
