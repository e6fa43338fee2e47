#pragma once

#include <memory>

#include "support/bytes.h"

namespace tensorferry {

/// Memory to fill, with no initial content. Large buffers are used again, because getting fresh
/// pages from the system takes longer than transposing a weight into them.
class Buffer {
 public:
  explicit Buffer(size_t size);

  [[nodiscard]] char* data() const { return memory_.get(); }
  [[nodiscard]] size_t size() const { return size_; }
  [[nodiscard]] Bytes bytes() const { return {memory_, {data(), size_}}; }

 private:
  std::shared_ptr<char> memory_;
  size_t size_;
};

/// Gives back to the system the buffers that wait to be used again.
void free_spare_buffers();

}  // namespace tensorferry
