#pragma once

#include <string>

namespace tensorferry {

/// A folder that takes its path whole, on commit(), or not at all. A folder that is there already
/// stays whole until then, and is deleted afterwards. Throws FileError.
class AtomicDirectory {
 public:
  explicit AtomicDirectory(const std::string& path);
  ~AtomicDirectory();
  AtomicDirectory(const AtomicDirectory&) = delete;
  AtomicDirectory& operator=(const AtomicDirectory&) = delete;

  /// The folder to fill.
  [[nodiscard]] const std::string& draft() const { return draft_; }
  void commit();

 private:
  std::string path_;
  std::string draft_;
};

}  // namespace tensorferry
