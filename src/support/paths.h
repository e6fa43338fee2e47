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
/// Not a link to one.
bool is_real_folder(const std::filesystem::path& path);
/// Sorted; empty if there is no such folder. The empty path is the working folder.
std::vector<std::string> paths_in(const std::filesystem::path& folder);
bool is_lexically_in(const std::filesystem::path& path, const std::filesystem::path& folder);
/// Whether a name in the path begins with a dot, and is not just that dot.
bool is_hidden(const std::filesystem::path& path);
/// Absolute, with its links followed as far as it exists.
std::filesystem::path resolved(const std::filesystem::path& path);

}  // namespace tensorferry
