#include "export/tflite/profile.h"

#include <array>

#include "export/tflite/gpu_faults.h"
#include "export/tflite/tflite.h"

namespace tensorferry::tflite {
namespace {

constexpr Profile kLiteRt{.common = {.name = "litert", .title = "LiteRT"},
                          .after_fusing = avoid_gpu_faults_in_operators};
constexpr std::array kProfiles{&kLiteRt, &kGpu, &kMicro};

}  // namespace

const Profile& profile_named(std::string_view runtime) {
  for (const Profile* profile : kProfiles) {
    if (profile->common.name == runtime) return *profile;
  }
  return *kProfiles.front();
}

std::vector<const tensorferry::Profile*> profiles() {
  std::vector<const tensorferry::Profile*> all;
  for (const Profile* profile : kProfiles) all.push_back(&profile->common);
  return all;
}

}  // namespace tensorferry::tflite
