#pragma once

#include <string>

#include "tensorferry/tensorferry.h"

namespace tensorferry::cli {

enum class Command { kConvert, kInspect, kCheck, kShowText };

struct Arguments {
  Command command = Command::kShowText;
  std::string model;
  std::string output;
  Options options;
  bool json = false;
  bool graph = false;
  bool quiet = false;
  /// The help or the version, for kShowText.
  std::string text;
};

/// Throws UsageError.
Arguments parse_arguments(int argc, const char* const* argv);

}  // namespace tensorferry::cli
