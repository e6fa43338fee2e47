#pragma once

#include "export/common/profile.h"

namespace tensorferry::onnx {

/// A runtime that reads ONNX.
struct Profile {
  tensorferry::Profile common;
};

// One for each file in profiles/.
extern const Profile kOpenCv;
extern const Profile kOpenVino;
extern const Profile kTvm;

/// The one that --for names so, or else ONNX Runtime's.
const Profile& profile_named(std::string_view runtime);

}  // namespace tensorferry::onnx
