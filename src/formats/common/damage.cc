#include "formats/common/damage.h"

#include <algorithm>
#include <array>

#include "support/text.h"

namespace tensorferry {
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
constexpr std::string_view kNotTensorFlow =
    "export it to ONNX with its own framework, and give that file";
constexpr std::string_view kAgain = "download or export the model again";
constexpr std::string_view kUnpickle =
    "if you trust it and it holds a TensorFlow model, load it in Python and export a SavedModel";
constexpr std::string_view kWeightsOnly =
    "it holds numbers but no graph, so load it into its model and export a SavedModel";
constexpr std::string_view kRecode = "save it as UTF-8";

constexpr auto kForeignKinds = std::to_array<ForeignKind>({
    {0, "version https://git-lfs", "a Git LFS pointer", "fetch its content with 'git lfs pull'"},
    {0, "/annex/objects/", "a git-annex pointer", "fetch its content with 'git annex get'"},
    {0, "\x80\x02\x8a\x0a\x6c\xfc\x9c", "a PyTorch file", kNotTensorFlow},
    {0, "\x80\x02", "a Python pickle", kUnpickle},
    {0, "\x80\x03", "a Python pickle", kUnpickle},
    {0, "\x80\x04", "a Python pickle", kUnpickle},
    {0, "\x80\x05", "a Python pickle", kUnpickle},
    {4, "\0\0\0\0{\""sv, "a safetensors file", kWeightsOnly},
    {0, "\x93NUMPY", "a NumPy array", kWeightsOnly},
    {0, "GGUF", "a GGUF file", kNotTensorFlow},
    {0, "PK\x03\x04", "a zip archive", kUnpack},
    {0, "\x1f\x8b\x08", "a gzip archive", kUnpack},
    {4, "1AY&SY", "a bzip2 archive", kUnpack},
    {0,
     "\xfd"
     "7zXZ",
     "an xz archive", kUnpack},
    {0, "\x28\xb5\x2f\xfd", "a zstd archive", kUnpack},
    {0, "7z\xbc\xaf", "a 7z archive", kUnpack},
    {0, "Rar!\x1a", "a RAR archive", kUnpack},
    {257, "ustar\0"sv, "a tar archive", kUnpack},
    {257, "ustar  \0"sv, "a tar archive", kUnpack},
    {0, "\x89HDF\r\n", "an HDF5 file", "give it as the model itself"},
    {0, "\xff\xfe", "UTF-16 text", kRecode},
    {0, "\xfe\xff", "UTF-16 text", kRecode},
});

constexpr size_t kLookAhead = 512;

// A storage service reports a refusal in XML.
bool is_web_page(std::string_view content) {
  content = without_byte_order_mark(content);
  std::string start(trim(content.substr(0, kLookAhead)));
  for (char& letter : start) {
    if (letter >= 'A' && letter <= 'Z') letter += 'a' - 'A';
  }
  return std::ranges::any_of(std::array{"<!doctype", "<html", "<head>", "<!-- ", "<?xml"},
                             [&](const char* opening) { return start.starts_with(opening); });
}

// The archive's first member is FOLDER/data.pkl or, for TorchScript, lies in FOLDER/data.
bool is_pytorch_archive(std::string_view content) {
  const std::string_view start = content.substr(0, kLookAhead);
  return start.starts_with("PK\x03\x04") &&
         (start.find("/data.pkl") != start.npos || start.find("/data/0FB") != start.npos);
}

}  // namespace

void reject_foreign_content(const std::string& path, std::string_view content) {
  const auto reject = [&](std::string_view name, std::string_view cure) {
    throw FileError(fmt::format("'{}' is {}; {}", path, name, cure));
  };
  if (content.empty()) reject("empty", kAgain);
  if (content.find_first_not_of('\0') == content.npos) reject("nothing but zeros", kAgain);
  if (is_pytorch_archive(content)) reject("a PyTorch file", kNotTensorFlow);
  for (const ForeignKind& kind : kForeignKinds) {
    if (content.substr(std::min(kind.offset, content.size())).starts_with(kind.magic)) {
      reject(kind.name, kind.cure);
    }
  }
  if (is_web_page(content)) reject("an HTML page or a server's error message", kDownload);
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
  throw FileError(fmt::format("'{}' is damaged: {}; {}", path, damage.what(), kAgain));
}

}  // namespace tensorferry
