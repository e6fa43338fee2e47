#include "support/links.h"

#include <optional>

#include "support/digests.h"
#include "support/errors.h"
#include "support/files.h"
#include "support/os/file_system.h"
#include "support/paths.h"

namespace tensorferry {
namespace {

namespace fs = std::filesystem;

constexpr size_t kMd5Digits = 32;
constexpr size_t kSha1Digits = 40;

fs::path real_folder_of(const fs::path& path) { return resolved(path.parent_path() / "."); }

fs::path name_beside(const fs::path& graph, const fs::path& path) {
  const fs::path folder = (fs::path(".") / graph).parent_path().lexically_normal();
  return (fs::path(".") / path).lexically_normal().lexically_relative(folder);
}

/// A hidden file, such as .git/config, did not come with the model, even if a link to it did.
bool links_to_hidden_file(const fs::path& graph, const fs::path& path) {
  const fs::path real = resolved(path).lexically_relative(real_folder_of(graph));
  return is_hidden(real) && real != name_beside(graph, path) &&
         !is_lexically_in(real, ".git/annex/objects");
}

/// Where a link leads in one step. None if `path` is no link, or a broken one.
std::optional<fs::path> follow(const fs::path& path) {
  const std::optional<fs::path> target = os::link_target(path);
  if (!target || !is_file(path)) return std::nullopt;
  return real_folder_of(path) / *target;
}

/// The digest in the last link inside the folder, or "". Later links are not the model's own, so
/// they would vouch for content that its author never had.
std::string stated_digest(const fs::path& graph, fs::path path) {
  const fs::path folder = real_folder_of(graph);
  const auto is_inside = [&] { return is_lexically_in(real_folder_of(path), folder); };
  if (!is_inside()) return "";
  while (const auto next = is_inside() ? follow(path) : std::nullopt) path = *next;
  std::string name = path.filename().string();
  // git-annex: SHA256E-s<size>--<digest>.<extension>
  if (const size_t mark = name.find("--"); mark != name.npos) {
    name = name.substr(mark + 2, name.find('.', mark) - mark - 2);
  }
  // DVC: <two digits>/<the others>
  if (name.size() == kMd5Digits - 2) name.insert(0, path.parent_path().filename().string());
  const bool is_hex = name.find_first_not_of("0123456789abcdef") == name.npos;
  return is_hex && name.size() >= kMd5Digits ? name : "";
}

/// DVC 2 hashes text so.
std::string with_unix_line_ends(std::string_view text) {
  std::string plain;
  for (size_t at = 0; at < text.size(); ++at) {
    if (!text.substr(at).starts_with("\r\n")) plain += text[at];
  }
  return plain;
}

bool has_digest(const fs::path& path, const std::string& digest) {
  if (digest.empty() || !is_file(path)) return false;
  const Bytes file = map_file(path);
  const std::string_view content = file.view();
  const auto matches = [&](std::string_view bytes, std::string_view head = {}) {
    return digest_of(digest.size(), bytes, head) == digest;
  };
  // The Hugging Face cache names small files as Git does its blobs.
  const std::string blob_head = fmt::format("blob {}{}", content.size(), '\0');
  return (digest.size() == kSha1Digits && matches(content, blob_head)) || matches(content) ||
         (digest.size() == kMd5Digits && matches(with_unix_line_ends(content)));
}

/// Asks `belongs` of the folder, and then of each that the graph and the file both mirror.
template <typename Belongs>
bool here_or_mirrored(fs::path graph, fs::path path, Belongs belongs) {
  const fs::path name = name_beside(graph, path);
  while (!belongs(graph, path)) {
    const auto original = follow(graph);
    if (!original || original->filename() != graph.filename()) return false;
    const fs::path sibling = original->parent_path() / name;
    if (resolved(sibling) != resolved(path)) return false;
    graph = *original;
    path = sibling;
  }
  return true;
}

}  // namespace

bool stays_beside(const fs::path& file, const fs::path& path) {
  return is_lexically_in(resolved(path), real_folder_of(file));
}

bool is_stored_with(const fs::path& graph, const fs::path& path) {
  return (stays_beside(graph, path) && !links_to_hidden_file(graph, path)) ||
         has_digest(path, stated_digest(graph, path));
}

bool is_in_folder_of(const fs::path& graph, const fs::path& path) {
  return here_or_mirrored(graph, path, is_stored_with);
}

bool is_checkpoint_of(const fs::path& graph, const fs::path& path) {
  return resolved(path).parent_path() == resolved(graph).parent_path() ||
         here_or_mirrored(graph, path, [](const fs::path& file, const fs::path& part) {
           return stays_beside(file, part) || !stated_digest(file, part).empty();
         });
}

void reject_foreign_link(const fs::path& path) {
  throw FileError(fmt::format(
      "'{}' links out of the model's folder, so it is not a file of the model's own; if you know "
      "it to be, replace the link with a copy",
      path.string()));
}

}  // namespace tensorferry
