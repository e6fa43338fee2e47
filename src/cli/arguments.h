#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tensorferry/tensorferry.h"

namespace tensorferry::cli {

inline constexpr std::string_view kStandardOutput = "-";

enum class Command { kConvert, kInspect, kCheck, kVerify, kShowText };

struct VerifyArguments {
  std::string data;
  uint32_t seed = 0;
  std::optional<double> rtol;
  std::optional<double> atol;
};

struct CalibrationArguments {
  /// If empty, there is nothing to calibrate on.
  std::string data;
  std::optional<double> max_error;
};

struct Arguments {
  Command command = Command::kShowText;
  std::string model;
  /// The file that `convert` writes or `verify` checks.
  std::string output;
  /// In the place of `output`, for `model` and any more.
  std::string output_dir;
  std::vector<std::string> more_models;
  Options options;
  /// Set for `verify` and `convert --verify`.
  std::optional<VerifyArguments> verify;
  CalibrationArguments calibration;
  bool trust_code = false;
  /// A Python file.
  std::string custom_objects;
  std::optional<int> concrete_function;
  bool json = false;
  bool graph = false;
  bool html = false;
  bool quiet = false;
  /// The help, the version or a completion script, for kShowText.
  std::string text;
};

/// Throws UsageError.
Arguments parse_arguments(int argc, const char* const* argv);

}  // namespace tensorferry::cli
