#include "formats/common/archive.h"

#include <libdeflate.h>

#include <algorithm>
#include <utility>

#include "formats/common/inflate.h"
#include "support/addressable.h"
#include "support/pages.h"

namespace tensorferry {
namespace {

constexpr const char* kUnpackIt = "unpack it and give the folder";

/// The fields after the signature of the record at `offset`.
ByteReader record_at(std::string_view archive, uint64_t offset, std::string_view signature) {
  ByteReader record(archive);
  record.skip(offset);
  if (record.take(signature.size()) != signature) damaged("its zip directory is corrupt");
  return record;
}

constexpr std::string_view kEndSignature = "PK\x05\x06";
constexpr size_t kEndSize = 22;

struct Directory {
  ByteReader records;
  /// The bytes ahead of the archive that its offsets do not count, if it was appended as it was.
  uint64_t shift = 0;
};

/// The last record says where the directory is, unless a locator right before it points to a
/// record with fields of 64 bits.
Directory find_directory(std::string_view archive) {
  constexpr size_t kLocatorSize = 20;
  const size_t end = find_from_end(archive, kEndSignature);
  if (end == archive.npos || end < kLocatorSize) {
    damaged("the list of members is missing from the end of its zip archive");
  }
  const bool is_wide = archive.substr(end - kLocatorSize).starts_with("PK\x06\x07");
  ByteReader fields(archive.substr(is_wide ? end - kLocatorSize + 8 : end + 12));
  if (is_wide) {
    fields = record_at(archive, fields.number(8), "PK\x06\x06");
    fields.skip(36);
  }
  const uint64_t size = fields.number(is_wide ? 8 : 4);
  const uint64_t offset = fields.number(is_wide ? 8 : 4);
  const uint64_t shift = !is_wide && offset + size < end ? end - offset - size : 0;
  ByteReader directory(archive);
  directory.skip(offset + shift);
  return {ByteReader(directory.take(size)), shift};
}

/// The extra field that holds those of a member's numbers that need 64 bits.
ByteReader wide_numbers(ByteReader extras) {
  constexpr uint64_t kZip64 = 1;
  while (extras.left() >= 4) {
    const uint64_t id = extras.number(2);
    const std::string_view field = extras.take(extras.number(2));
    if (id == kZip64) return ByteReader(field);
  }
  return ByteReader("");
}

bool leads_out(const std::string& name) {
  return name.starts_with('/') || name.find(":/") == 1 ||
         ("/" + name + "/").find("/../") != std::string::npos;
}

uint32_t zip_checksum(std::string_view bytes) {
  uint32_t crc = 0;
  read_in_steps(
      bytes, [&](std::string_view step) { crc = libdeflate_crc32(crc, step.data(), step.size()); });
  return crc;
}

/// Appends little-endian fields, each a width and a number.
void put_fields(std::string& record, std::initializer_list<std::pair<int, uint64_t>> fields) {
  for (const auto& [width, number] : fields) {
    for (int i = 0; i < width; ++i) record += static_cast<char>(number >> (8 * i));
  }
}

}  // namespace

size_t find_from_end(std::string_view content, std::string_view text) {
  const auto found = std::search(content.rbegin(), content.rend(), text.rbegin(), text.rend());
  return found == content.rend() ? content.npos : content.rend() - found - text.size();
}

bool ends_in_archive(std::string_view content) {
  const size_t longest = kEndSize + UINT16_MAX;  // With a comment.
  return content.substr(content.size() - std::min(content.size(), longest)).rfind(kEndSignature) !=
         content.npos;
}

void append_archive(FileContent& file, const std::vector<std::pair<std::string, Bytes>>& members) {
  constexpr uint64_t kVersion = 20;
  constexpr uint64_t kNameIsUtf8 = 1 << 11;
  constexpr uint64_t kFirstDate = 0x21;
  // Past 32 bits, offsets count from the archive's own start, which readers allow for.
  const uint64_t origin = file.size() > INT32_MAX ? file.size() : 0;
  std::string directory;
  for (const auto& [name, content] : members) {
    std::string shared;
    put_fields(shared, {{2, kVersion},
                        {2, kNameIsUtf8},
                        {4, 0},
                        {2, kFirstDate},
                        {4, zip_checksum(content.view())},
                        {4, content.size()},
                        {4, content.size()},
                        {2, name.size()},
                        {2, 0}});
    directory += "PK\x01\x02";
    put_fields(directory, {{2, kVersion}});
    directory += shared;
    put_fields(directory, {{2, 0}, {8, 0}, {4, file.size() - origin}});
    directory += name;
    file.tail().append("PK\x03\x04").append(shared).append(name);
    file.append(Tensor(DType::kU8, {std::ssize(content.view())}, content));
  }
  const uint64_t start = file.size() - origin;
  if (start + directory.size() >= UINT32_MAX || members.size() >= UINT16_MAX) {
    throw ConversionError(
        {{"(model)", "the files that are packed into it are too many or too large",
          "take them out of the model"}});
  }
  file.tail().append(directory).append(kEndSignature);
  put_fields(file.tail(), {{4, 0},
                           {2, members.size()},
                           {2, members.size()},
                           {4, directory.size()},
                           {4, start},
                           {2, 0}});
}

Archive::Member Archive::take_member(ByteReader& directory) {
  directory = record_at(directory.rest(), 0, "PK\x01\x02");
  directory.skip(4);  // Versions.
  Member member{.flags = directory.number(2), .method = directory.number(2)};
  directory.skip(4);  // The time.
  member.crc = directory.number(4);
  member.stored_size = directory.number(4);
  member.size = directory.number(4);
  const uint64_t name_size = directory.number(2);
  const uint64_t extras_size = directory.number(2);
  const uint64_t comment_size = directory.number(2);
  directory.skip(8);  // The disk and the file's attributes.
  member.offset = directory.number(4);
  member.name = directory.take(name_size);
  std::ranges::replace(member.name, '\\', '/');
  ByteReader wide = wide_numbers(ByteReader(directory.take(extras_size)));
  for (uint64_t* number : {&member.size, &member.stored_size, &member.offset}) {
    if (*number == UINT32_MAX) *number = wide.number(8);
  }
  directory.skip(comment_size);
  return member;
}

Archive::Archive(Bytes content, Allowance& allowance) : content_(std::move(content)) {
  auto [directory, shift] = find_directory(content_.view());
  while (directory.left() > 0) {
    Member member = take_member(directory);
    member.offset += shift;
    if (leads_out(member.name)) damaged("its member '{}' leads out of it", member.name);
    allowance.spend(std::max(member.size, member.stored_size));
    // Of two with one name, Python reads the last.
    members_.insert_or_assign(member.name, member);
  }
}

std::vector<std::string> Archive::names() const {
  std::vector<std::string> names;
  for (const auto& [name, member] : members_) names.push_back(name);
  return names;
}

std::optional<Bytes> Archive::find(const std::string& name) const {
  enum Method { kStored = 0, kDeflated = 8 };
  constexpr uint64_t kIsEncrypted = 1;
  const auto found = members_.find(name);
  if (found == members_.end()) return std::nullopt;
  const Member& member = found->second;
  if ((member.flags & kIsEncrypted) != 0) throw Unsupported("is encrypted", kUnpackIt);
  if (member.method != kStored && member.method != kDeflated) {
    throw Unsupported(fmt::format("is compressed with zip's method {}", member.method), kUnpackIt);
  }
  ByteReader header = record_at(content_.view(), member.offset, "PK\x03\x04");
  header.skip(22);  // What the directory has told.
  const uint64_t name_size = header.number(2);
  header.skip(name_size + header.number(2));
  Bytes content = content_.share(header.take(member.stored_size));
  if (member.method == kDeflated) {
    content = Bytes(inflate(content.view(), Framing::kNone, addressable(member.size)).value_or(""));
  }
  if (content.size() != member.size || zip_checksum(content.view()) != member.crc) {
    damaged("its member '{}' fails its checksum", name);
  }
  return content;
}

}  // namespace tensorferry
