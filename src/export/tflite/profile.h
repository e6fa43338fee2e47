#pragma once

#include <span>

#include "export/common/profile.h"
#include "export/tflite/kernels.h"

namespace tensorferry::tflite {

/// A runtime that reads TFLite.
struct Profile {
  tensorferry::Profile common;
  /// All that it has. Empty for LiteRT's own interpreter, to which the rules keep anyway.
  std::span<const Kernel> kernels;
  /// What those ask of an operator besides dtypes and ranks. Throws a Refusal.
  void (*check)(const Model&, const Operator&) = nullptr;
};

// One for each file in profiles/.
extern const Profile kGpu;
extern const Profile kMicro;

/// The one that --for names so, or else LiteRT's.
const Profile& profile_named(std::string_view runtime);

}  // namespace tensorferry::tflite
