#pragma once

#include <string>
#include <vector>

#include "cli/arguments.h"

namespace CLI {
class App;
}

namespace tensorferry::cli {

/// The spellings of tf2onnx, which stay out of the help.
class Tf2onnxFlags {
 public:
  explicit Tf2onnxFlags(Arguments& arguments) : arguments_(arguments) {}

  void add_to(CLI::App& convert);
  /// After parsing, puts what they say into the arguments. Throws UsageError.
  void apply();

 private:
  Arguments& arguments_;
  std::vector<std::string> models_;
  std::vector<std::string> use_default_;
  std::vector<std::string> ignore_default_;
  bool large_model_ = false;
};

}  // namespace tensorferry::cli
