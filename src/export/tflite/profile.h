#pragma once

#include "export/common/profile.h"

namespace tensorferry::tflite {

/// A runtime that reads TFLite.
struct Profile {
  tensorferry::Profile common;
};

// One for each file in profiles/.
extern const Profile kGpu;
extern const Profile kMicro;

/// The one that --for names so, or else LiteRT's.
const Profile& profile_named(std::string_view runtime);

}  // namespace tensorferry::tflite
