#pragma once

#include <filesystem>
#include <optional>
#include <system_error>

// What std::filesystem lacks, or gets wrong on some system: MinGW's takes a link for its target.
namespace tensorferry::os {

/// A symbolic link, or on Windows a junction.
bool is_link(const std::filesystem::path& path);
/// Where a link leads in one step, as the link spells it.
std::optional<std::filesystem::path> link_target(const std::filesystem::path& path);
/// Absolute, with its links followed as far as it exists.
std::filesystem::path real_path(const std::filesystem::path& path, std::error_code& error);
/// False if the file or link is known to be another user's.
bool may_be_own(const std::filesystem::path& path);

/// Makes a folder for this user alone. It is an error if the name is taken.
std::error_code make_private_folder(const std::filesystem::path& path);
/// Renames in one step, over any file at `to`.
std::error_code rename(const std::filesystem::path& from, const std::filesystem::path& to);
/// Swaps two paths in one step, if the system can.
bool swap_paths(const std::filesystem::path& one, const std::filesystem::path& other);
/// Removes a file or a folder with all in it, as far as it can. It follows no link.
void remove_tree(const std::filesystem::path& path);

/// Gives `to` the owner and permissions of `from`, as far as this user may.
void copy_access(const std::filesystem::path& from, const std::filesystem::path& to);
/// Waits until the names in a folder are on the disk, if the file system can tell.
void sync_folder(const std::filesystem::path& folder);

}  // namespace tensorferry::os
