#include "formats/tf/damage.h"

#include <algorithm>
#include <array>

#include "support/text.h"

namespace tensorferry::tf {
namespace {

using namespace std::string_view_literals;

struct ForeignKind {
  size_t offset;
  std::string_view magic;
  std::string_view name;
  std::string_view cure;
};

constexpr std::string_view kUnpack = "unpack it and give the model inside";
constexpr std::string_view kDownload = "download the raw file rather than the page that shows it";
constexpr std::string_view kRecode = "save it as UTF-8";

constexpr auto kForeignKinds = std::to_array<ForeignKind>({
    {0, "version https://git-lfs", "a Git LFS pointer", "fetch its content with 'git lfs pull'"},
    {0, "PK\x03\x04", "a zip archive",
     "unpack it, or if it is a .keras model, load it in Keras and call model.export(folder)"},
    {0, "\x1f\x8b\x08", "a gzip archive", kUnpack},
    {257, "ustar\0"sv, "a tar archive", kUnpack},
    {257, "ustar  \0"sv, "a tar archive", kUnpack},
    {0, "\x89HDF\r\n", "an HDF5 file", "load it in Keras and call model.export(folder)"},
    {0, "\xff\xfe", "UTF-16 text", kRecode},
    {0, "\xfe\xff", "UTF-16 text", kRecode},
});

bool is_web_page(std::string_view content) {
  constexpr size_t kLookAhead = 256;
  std::string start(trim(content.substr(0, kLookAhead)));
  for (char& letter : start) {
    if (letter >= 'A' && letter <= 'Z') letter += 'a' - 'A';
  }
  return start.starts_with("<!doctype html") || start.starts_with("<html");
}

// Both ONNX models and SavedModels open with a version, which for a SavedModel is always 1.
bool is_onnx(std::string_view content) {
  constexpr std::string_view kLaterFieldTags = "\x12\x1a\x22\x28\x32\x3a\x42";
  return content.size() > 2 && content[0] == '\x08' && content[1] >= 3 && content[1] < 32 &&
         kLaterFieldTags.find(content[2]) != std::string_view::npos;
}

}  // namespace

void reject_foreign_content(const std::string& path, std::string_view content) {
  const auto reject = [&](std::string_view name, std::string_view cure) {
    throw FileError(fmt::format("'{}' is {}; {}", path, name, cure));
  };
  if (content.empty()) reject("empty", "download or export the model again");
  for (const ForeignKind& kind : kForeignKinds) {
    if (content.substr(std::min(kind.offset, content.size())).starts_with(kind.magic)) {
      reject(kind.name, kind.cure);
    }
  }
  if (is_web_page(content)) reject("an HTML page", kDownload);
  if (is_onnx(content)) reject("an ONNX model", "give the TensorFlow model that it was made from");
}

void reject_placeholder_content(const std::string& path, std::string_view content) {
  // Raw weights can begin like anything, so only signs too long to be chance count here.
  if (content.starts_with("version https://") || is_web_page(content)) {
    reject_foreign_content(path, content);
  }
}

void report_damage(const std::string& path, std::string_view content, const Damage& damage) {
  if (content.empty()) reject_foreign_content(path, content);
  reject_placeholder_content(path, content);
  throw FileError(
      fmt::format("'{}' is damaged: {}; download or export the model again", path, damage.what()));
}

}  // namespace tensorferry::tf
