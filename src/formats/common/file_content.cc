#include "formats/common/file_content.h"

#include <algorithm>

#include "ir/constants/boxes.h"
#include "support/buffer.h"
#include "support/checked.h"
#include "support/pages.h"
#include "support/workers.h"

namespace tensorferry {
namespace {

constexpr int64_t kLargestCopied = 256;
/// Each of these bytes to write is worth another thread.
constexpr int64_t kBytesPerThread = int64_t{2} << 20;
/// One thread writes, and it cannot keep up with more.
constexpr int64_t kMostThreads = 7;
/// The pieces that are begun but not yet written may exceed one of these limits, but not both.
constexpr int64_t kMostBytesAhead = int64_t{4} << 20;
constexpr size_t kMostPiecesAhead = 3;

/// Computes pieces ahead of the one that is being written.
class PieceWriter {
 public:
  PieceWriter(const ByteSink& sink, int64_t total_size)
      : sink_(sink), workers_(std::min(total_size / kBytesPerThread, kMostThreads)) {}

  void add(std::string_view head, const Tensor& tensor) {
    // The first piece to start loads the sources, and the last to end lets go of them.
    const auto loaded = std::async(std::launch::deferred, with_sources_loaded, tensor).share();
    const int64_t most = run_size_for(tensor);
    for (int64_t first = 0; first < tensor.size();) {
      const Box box = run_from(tensor.shape(), first, most);
      const int64_t count = element_count(box.shape);
      const auto size = static_cast<int64_t>(count * size_of(tensor.dtype()));
      while (pieces_.size() >= kMostPiecesAhead && bytes_ahead_ + size > kMostBytesAhead) {
        write_oldest();
      }
      Workers::Job job([loaded, box] { return read_box(loaded.get(), box).bytes(); });
      pieces_.push_back({std::exchange(head, {}), workers_.start(std::move(job))});
      bytes_ahead_ += size;
      first += count;
    }
  }

  void finish() {
    while (!pieces_.empty()) write_oldest();
  }

 private:
  struct Piece {
    std::string_view head;
    std::future<Bytes> bytes;
  };

  void write_oldest() {
    const Bytes bytes = workers_.finish(std::move(pieces_.front().bytes));
    sink_(pieces_.front().head);
    sink_(bytes.view());
    mark_read(bytes.view());
    bytes_ahead_ -= static_cast<int64_t>(bytes.size());
    pieces_.pop_front();
  }

  const ByteSink& sink_;
  Workers workers_;
  std::deque<Piece> pieces_;
  int64_t bytes_ahead_ = 0;
};

}  // namespace

void FileContent::append(const Tensor& tensor) {
  if (tensor.byte_size() <= kLargestCopied) {
    tail_ += tensor.bytes().view();
    return;
  }
  size_before_tail_ = checked_add(size(), tensor.byte_size());
  parts_.push_back({std::exchange(tail_, {}), tensor});
}

void FileContent::append(const FileContent& other) {
  for (const auto& [head, tensor] : other.parts_) {
    tail_ += head;
    append(tensor);
  }
  tail_ += other.tail_;
}

void FileContent::align(int64_t alignment, int64_t ahead) {
  tail_.append((alignment - (size() + ahead) % alignment) % alignment, '\0');
}

void FileContent::write(const ByteSink& sink) const {
  {
    PieceWriter writer(sink, size_before_tail_);
    for (const auto& [head, tensor] : parts_) writer.add(head, tensor);
    writer.finish();
  }
  free_spare_buffers();
  sink(tail_);
}

}  // namespace tensorferry
