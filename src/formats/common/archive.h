#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "formats/common/byte_reader.h"
#include "formats/common/file_content.h"
#include "formats/common/unpacking.h"
#include "support/bytes.h"

namespace tensorferry {

/// A zip archive in memory, after PKWARE's APPNOTE. All of it throws Damage or Unsupported.
class Archive {
 public:
  /// Spends what all the members unpack to, before any is read.
  Archive(Bytes content, Allowance& allowance);

  /// With slashes, even where the archive has backslashes.
  [[nodiscard]] std::vector<std::string> names() const;
  /// Checked against its CRC. A member that is not compressed is a view.
  [[nodiscard]] std::optional<Bytes> find(const std::string& name) const;

 private:
  struct Member {
    std::string name;
    uint64_t flags = 0;
    uint64_t method = 0;
    uint64_t crc = 0;
    uint64_t stored_size = 0;
    uint64_t size = 0;
    /// Of its own header, which its data follows.
    uint64_t offset = 0;
  };

  static Member take_member(ByteReader& directory);

  Bytes content_;
  std::map<std::string, Member> members_;
};

/// As `rfind`, which in libc++ reads all from the start. An archive lists its members at its end.
size_t find_from_end(std::string_view content, std::string_view text);

/// Whether an archive seems to be appended to it, or to be all of it.
bool ends_in_archive(std::string_view content);

/// Without compression, so that a reader can map each member.
void append_archive(FileContent& file, const std::vector<std::pair<std::string, Bytes>>& members);

}  // namespace tensorferry
