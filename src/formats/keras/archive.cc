#include "formats/keras/archive.h"

#include <libdeflate.h>

#include <algorithm>
#include <utility>

#include "formats/keras/inflate.h"
#include "support/pages.h"

namespace tensorferry::keras {
namespace {

constexpr const char* kUnpackIt = "unpack it and give the folder";

/// The fields after the signature of the record at `offset`.
ByteReader record_at(std::string_view archive, uint64_t offset, std::string_view signature) {
  ByteReader record(archive);
  record.skip(offset);
  if (record.take(signature.size()) != signature) damaged("its zip directory is corrupt");
  return record;
}

/// The last record says where the directory is, unless a locator right before it points to a
/// record with fields of 64 bits.
ByteReader find_directory(std::string_view archive) {
  constexpr size_t kLocatorSize = 20;
  const size_t end = archive.rfind("PK\x05\x06");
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
  ByteReader directory(archive);
  directory.skip(fields.number(is_wide ? 8 : 4));
  return ByteReader(directory.take(size));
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

}  // namespace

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
  for (ByteReader directory = find_directory(content_.view()); directory.left() > 0;) {
    const Member member = take_member(directory);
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
    content = Bytes(inflate(content.view(), Framing::kNone, member.size).value_or(""));
  }
  if (content.size() != member.size || zip_checksum(content.view()) != member.crc) {
    damaged("its member '{}' fails its checksum", name);
  }
  return content;
}

}  // namespace tensorferry::keras
