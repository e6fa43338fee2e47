#pragma once

#include <span>

#include "export/common/profile.h"
#include "export/tflite/kernels.h"
#include "tensorferry/tensorferry.h"

namespace tensorferry::tflite {

/// A runtime that reads TFLite.
struct Profile {
  tensorferry::Profile common;
  /// All that it has. Empty for LiteRT's own interpreter, to which the rules keep anyway.
  std::span<const Kernel> kernels;
  /// What those ask of an operator besides dtypes and ranks. Throws a Refusal.
  void (*check)(const Model&, const Operator&) = nullptr;
  /// Passes of its own over the operators, on either side of use_integer_kernels.
  void (*before_fusing)(Model&) = nullptr;
  void (*after_fusing)(Model&, const Options&) = nullptr;
  /// Adds what its users must know of the finished model to the notes. It may throw a Refusal.
  void (*advise)(const Model&, std::vector<std::string>& notes) = nullptr;

  /// Only then are the faults of XNNPACK and of LiteRT's memory planner worked round.
  [[nodiscard]] constexpr bool is_litert() const { return kernels.empty(); }
};

// One for each file in profiles/.
extern const Profile kGpu;
extern const Profile kMicro;

/// The one that --for names so, or else LiteRT's.
const Profile& profile_named(std::string_view runtime);

}  // namespace tensorferry::tflite
