#include "export/onnx/profile.h"

#include <array>

#include "export/onnx/onnx.h"

namespace tensorferry::onnx {

void add_transformer_rules(RuleTable<Rule>& rules);

namespace {

constexpr Profile kOnnxRuntime{.common = {.name = "onnxruntime", .title = "ONNX Runtime"},
                               .change_rules = add_transformer_rules};
constexpr std::array kProfiles{&kOnnxRuntime, &kTvm, &kOpenVino, &kOpenCv};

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

}  // namespace tensorferry::onnx
