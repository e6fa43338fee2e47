#pragma once

#include <functional>
#include <string>
#include <vector>

#include "formats/common/output.h"
#include "support/atomic_file.h"

namespace tensorferry {

/// Whether the path ends as that of a C++ source does.
bool is_cpp_source(const std::string& path);

/// A model as an array in a C++ source, such as "model.cc", and the header "model.h" that declares
/// it. Both appear, or neither does.
class CArrayFiles {
 public:
  /// Throws UsageError rather than touch one of the `source_files`, and FileError.
  CArrayFiles(const std::string& path, const std::vector<std::string>& source_files);

  /// Made from the name of the file, as in "model_tflite".
  [[nodiscard]] const std::string& identifier() const { return identifier_; }
  [[nodiscard]] const std::string& header_path() const { return header_.path(); }

  void write(const std::function<void(const Output&)>& write_model);

 private:
  std::string identifier_;
  AtomicFile source_;
  AtomicFile header_;
};

}  // namespace tensorferry
