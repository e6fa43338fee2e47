#include "core/zips.h"

#include <filesystem>

#include "formats/common/archive.h"
#include "support/atomic_file.h"
#include "support/files.h"
#include "support/paths.h"

namespace tensorferry::web {
namespace {

namespace fs = std::filesystem;

void write_members(const Archive& archive, const fs::path& folder) {
  for (const std::string& name : archive.names()) {
    if (name.ends_with('/')) continue;
    fs::create_directories((folder / name).parent_path());
    AtomicFile file(folder / name);
    file.write(archive.find(name)->view());
    file.commit();
  }
}

void add_members(const std::string& path, std::vector<std::pair<std::string, Bytes>>& members) {
  if (!is_folder(path)) {
    members.emplace_back(path, map_file(path));
    return;
  }
  members.emplace_back(path + "/", Bytes());
  for (const std::string& inner : paths_in(path)) add_members(inner, members);
}

}  // namespace

void unzip(const std::string& archive, const std::string& folder, uint64_t most_bytes) {
  const Bytes content = map_file(archive);
  reject_placeholder_content(archive, content.view());
  fs::remove(archive);
  const auto fail = [&](const std::string& cause) {
    throw FileError(fmt::format("cannot unpack '{}': {}", archive, cause));
  };
  try {
    Allowance allowance(0, most_bytes);
    write_members(Archive(content, allowance), folder);
  } catch (const Damage& damage) {
    fail(damage.what());
  } catch (const Unsupported& feature) {
    fail(fmt::format("it {}; {}", feature.what(), feature.cure("unpack it and give the folder")));
  } catch (const fs::filesystem_error& error) {
    fail(error.code().message());
  }
}

void move_into_zip(const std::vector<std::string>& paths, const std::string& archive) {
  std::vector<std::pair<std::string, Bytes>> members;
  for (const std::string& path : paths) {
    add_members(path, members);
    fs::remove_all(path);
  }
  FileContent content;
  append_archive(content, members);
  AtomicFile file(archive);
  content.write([&](std::string_view bytes) { file.write(bytes); });
  file.commit();
}

}  // namespace tensorferry::web
