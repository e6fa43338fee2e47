#include "support/buffer.h"

#include <algorithm>
#include <bit>
#include <mutex>
#include <vector>

#include "support/os/memory.h"

namespace tensorferry {
namespace {

constexpr size_t kSmallestReused = size_t{32} << 10;
constexpr size_t kLargestReused = size_t{64} << 20;
constexpr size_t kMostSpareBytes = kLargestReused + (size_t{16} << 20);

struct Block {
  char* start = nullptr;
  size_t size = 0;
};

class Spares {
 public:
  Block take(size_t size) {
    const std::scoped_lock lock(mutex_);
    // The last one given back is the likeliest to be in a cache.
    const auto found = std::ranges::find(blocks_.rbegin(), blocks_.rend(), size, &Block::size);
    if (found == blocks_.rend()) return {os::allocate_pages(size), size};
    const Block block = *found;
    blocks_.erase(std::next(found).base());
    total_ -= size;
    return block;
  }

  void give(Block block) {
    const std::scoped_lock lock(mutex_);
    blocks_.push_back(block);
    total_ += block.size;
    shrink_to(kMostSpareBytes);
  }

  void clear() {
    const std::scoped_lock lock(mutex_);
    shrink_to(0);
  }

 private:
  void shrink_to(size_t most) {
    for (; total_ > most; blocks_.erase(blocks_.begin())) {
      os::free_pages(blocks_.front().start, blocks_.front().size);
      total_ -= blocks_.front().size;
    }
  }

  std::mutex mutex_;
  std::vector<Block> blocks_;
  size_t total_ = 0;
};

/// Never destroyed, as a buffer may be given back while the process ends.
Spares& spares() {
  static Spares& instance = *new Spares;
  return instance;
}

std::shared_ptr<char> allocate(size_t size) {
  if (size < kSmallestReused || size > kLargestReused) {
    return {new char[size], std::default_delete<char[]>()};
  }
  const Block block = spares().take(std::bit_ceil(size));
  return {block.start, [block](char* /*start*/) { spares().give(block); }};
}

}  // namespace

Buffer::Buffer(size_t size) : memory_(allocate(size)), size_(size) {}

void free_spare_buffers() { spares().clear(); }

}  // namespace tensorferry
