#include "formats/tflite/task_bundle.h"

#include <algorithm>

#include "formats/common/archive.h"
#include "ir/axes.h"

namespace tensorferry::tflite {
namespace {

constexpr std::string_view kFirstMember = "PK\x03\x04";
constexpr size_t kDeepestBundle = 4;

/// Zeros may come first, to align the members.
bool begins_as_archive(std::string_view content) {
  constexpr size_t kMostPadding = 16;
  const size_t start = content.substr(0, kMostPadding).find_first_not_of('\0');
  return start != content.npos && content.substr(start).starts_with(kFirstMember);
}

bool names_model(std::string_view name) {
  return name.ends_with(".tflite") || name.ends_with(".task") || name.starts_with("TF_LITE");
}

void add_files(const Bytes& content, const std::vector<std::string>& outer, Allowance& allowance,
               std::vector<BundledFile>& files) {
  if (outer.size() > kDeepestBundle) damaged("its bundles nest more than {} deep", kDeepestBundle);
  const Archive archive(content, allowance);
  for (const std::string& name : archive.names()) {
    if (name.ends_with('/')) continue;
    const BundledFile file{chain(outer, {name}), archive.find(name).value_or(Bytes())};
    if (begins_as_archive(file.content.view())) {
      add_files(file.content, file.path, allowance, files);
    } else {
      files.push_back(file);
    }
  }
}

}  // namespace

bool is_bundle(const Bytes& content) {
  if (!begins_as_archive(content.view())) return false;
  if (!content.view().starts_with(kFirstMember)) return true;
  try {
    Allowance allowance(content.size());
    return std::ranges::any_of(Archive(content, allowance).names(), names_model);
  } catch (const Damage&) {
    return false;  // The last reader says what it is.
  }
}

std::vector<BundledFile> files_in_bundle(const Bytes& content) {
  Allowance allowance(content.size());
  std::vector<BundledFile> files;
  add_files(content, {}, allowance, files);
  return files;
}

}  // namespace tensorferry::tflite
