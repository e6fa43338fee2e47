#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "ir/tensor.h"

namespace tensorferry {

using ByteSink = std::function<void(std::string_view)>;

/// The bytes of a file, of which those of large tensors are computed only as they are written.
class FileContent {
 public:
  /// What follows the last large tensor. Appending to it appends to the file.
  std::string& tail() { return tail_; }
  /// The elements, row-major and little-endian. Not for strings.
  void append(const Tensor& tensor);
  void append(const FileContent& other);
  /// Appends zeros, until `ahead` more bytes would make the size a multiple of `alignment`.
  void align(int64_t alignment, int64_t ahead = 0);

  [[nodiscard]] int64_t size() const { return size_before_tail_ + std::ssize(tail_); }

  /// Hands the bytes to `sink` in order, on this thread, while other cores compute the next ones.
  void write(const ByteSink& sink) const;

 private:
  struct Part {
    std::string head;
    Tensor tensor;
  };

  std::vector<Part> parts_;
  int64_t size_before_tail_ = 0;
  std::string tail_;
};

}  // namespace tensorferry
