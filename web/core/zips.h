#pragma once

#include <cstdint>
#include <string>
#include <vector>

// A browser takes and gives single files.
namespace tensorferry::web {

/// Replaces the archive by a folder. Throws FileError, before it unpacks more than `most_bytes`.
void unzip(const std::string& archive, const std::string& folder, uint64_t most_bytes);

/// Replaces these files and folders by an archive.
void move_into_zip(const std::vector<std::string>& paths, const std::string& archive);

}  // namespace tensorferry::web
