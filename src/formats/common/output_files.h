#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "formats/common/output.h"
#include "support/atomic_file.h"

namespace tensorferry {

/// Gives `path` back. Throws UsageError if it is one of the `source_files`.
std::string other_than(const std::vector<std::string>& source_files, const std::string& path);

/// An output and its data file, if it needs one. Both appear, or neither does.
///
/// A data file is named after the output and its own checksum, as in "model.onnx.1a2b3c4d.data".
/// So it does not replace the one that an earlier output needs, until that output is itself gone.
class OutputFiles {
 public:
  /// Throws UsageError rather than touch one of the `source_files`, and FileError.
  OutputFiles(const std::string& path, std::vector<std::string> source_files);

  /// Valid as long as this is.
  Output output(int64_t largest_message);
  /// No output appears until all are on the disk. If one still fails, those that are new go again.
  /// Also removes the data file of an output that is replaced, unless another model names it.
  static void commit_all(std::deque<OutputFiles>& outputs);

  /// Empty if there is none.
  [[nodiscard]] std::string data_path() const { return data_ ? data_->path() : ""; }

 private:
  std::string write_data_file(const FileContent& content);
  void commit();

  std::vector<std::string> source_files_;
  AtomicFile file_;
  std::optional<AtomicFile> data_;
};

/// For an output that cannot be taken back: no piece goes to `sink` that may come from a source
/// that has changed. Throws UsageError if it needs a data file.
void write_to_sink(const std::function<void(const Output&)>& write, const ByteSink& sink,
                   int64_t largest_message);

}  // namespace tensorferry
