#pragma once

#include <atomic>
#include <string_view>

namespace tensorferry::os {

/// Reading a mapped file past where it was truncated raises SIGBUS. While this lives, such a read
/// of `mapping` gives zeros instead, and sets the flag. The signal's handler is ours only as long
/// as there is a guard, and passes every other SIGBUS on to the one that the program had.
class TruncationGuard {
 public:
  TruncationGuard(std::string_view mapping, std::atomic<bool>& gave_zeros);
  ~TruncationGuard();
  TruncationGuard(const TruncationGuard&) = delete;
  TruncationGuard& operator=(const TruncationGuard&) = delete;

  struct Slot;

 private:
  Slot* slot_;
};

}  // namespace tensorferry::os
