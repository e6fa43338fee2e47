#pragma once

#include <filesystem>
#include <string>
#include <vector>

// Questions about the file system. Those that cannot be answered throw FileError.
namespace tensorferry {

/// True for a broken link too, so that reading it reports why.
bool is_present(const std::filesystem::path& path);
bool is_file(const std::filesystem::path& path);
bool is_folder(const std::filesystem::path& path);
/// Sorted; empty if there is no such folder. The empty path is the working folder.
std::vector<std::string> paths_in(const std::filesystem::path& folder);
bool is_lexically_in(const std::filesystem::path& path, const std::filesystem::path& folder);
/// Whether `path`, with its links followed, lies in the folder of the model's graph `file`.
bool is_in_folder_of(const std::filesystem::path& file, const std::filesystem::path& path);

}  // namespace tensorferry
