#include "formats/tf/checkpoint/table.h"

#include <snappy.h>

#include <bit>
#include <utility>

#include "formats/common/damage.h"
#include "formats/common/wire.h"
#include "support/crc32c.h"

namespace tensorferry::tf {
namespace {

constexpr std::string_view kMagic = "\x57\xfb\x80\x8b\x24\x75\x47\xdb";
constexpr size_t kFooterSize = 48;

enum class Compression : char { kNone = 0, kSnappy = 1 };

struct BlockLocation {
  uint64_t offset;
  uint64_t size;
};

BlockLocation take_location(std::string_view& bytes) {
  const uint64_t offset = take_varint(bytes);
  return {offset, take_varint(bytes)};
}

Bytes uncompress(std::string_view block) {
  std::string content;
  // Validating first keeps a false length from being allocated.
  if (!snappy::IsValidCompressedBuffer(block.data(), block.size()) ||
      !snappy::Uncompress(block.data(), block.size(), &content)) {
    damaged("a compressed block cannot be unpacked");
  }
  return Bytes(std::move(content));
}

Bytes read_block(const Bytes& file, BlockLocation location) {
  std::string_view rest = file.view();
  take_bytes(rest, location.offset);
  const std::string_view block = take_bytes(rest, location.size);
  const std::string_view compression = take_bytes(rest, 1);
  if (take_fixed32(rest) != masked_checksum(crc32c(compression, crc32c(block)))) {
    damaged("the block at byte {} does not match its checksum", location.offset);
  }
  switch (static_cast<Compression>(compression[0])) {
    case Compression::kNone:
      return file.share(block);
    case Compression::kSnappy:
      return uncompress(block);
  }
  damaged("the block at byte {} has an unknown compression", location.offset);
}

// A block ends with counted offsets for seeking, which a full scan does not need.
std::string_view records_of(std::string_view block) {
  constexpr uint64_t kOffsetSize = sizeof(uint32_t);
  if (block.size() < kOffsetSize) damaged("a block is too short");
  std::string_view count = block.substr(block.size() - kOffsetSize);
  const uint64_t trailer_size = (take_fixed32(count) + uint64_t{1}) * kOffsetSize;
  if (trailer_size > block.size()) damaged("a block is too short");
  return block.substr(0, block.size() - trailer_size);
}

void add_records(const Bytes& block, Table& table) {
  std::string key;
  for (std::string_view rest = records_of(block.view()); !rest.empty();) {
    const uint64_t kept = take_varint(rest);
    const uint64_t added = take_varint(rest);
    const uint64_t value_size = take_varint(rest);
    if (kept > key.size()) damaged("a key repeats more than the key before it holds");
    key.resize(kept);
    key += take_bytes(rest, added);
    if (!table.emplace(key, block.share(take_bytes(rest, value_size))).second) {
      damaged("a key occurs twice");
    }
  }
}

}  // namespace

bool is_table(std::string_view content) {
  return content.size() >= kFooterSize && content.ends_with(kMagic);
}

Table read_table(const Bytes& file) {
  if (!is_table(file.view())) damaged("it is cut short, or is no checkpoint file");
  std::string_view footer = file.view().substr(file.size() - kFooterSize);
  take_location(footer);  // Of a block of filters, which checkpoints leave empty.
  Table blocks;
  add_records(read_block(file, take_location(footer)), blocks);
  Table table;
  for (const auto& [last_key, value] : blocks) {
    std::string_view location = value.view();
    add_records(read_block(file, take_location(location)), table);
  }
  return table;
}

uint32_t masked_checksum(uint32_t crc) {
  constexpr int kRotation = 15;
  constexpr uint32_t kOffset = 0xa282ead8;
  return std::rotr(crc, kRotation) + kOffset;
}

}  // namespace tensorferry::tf
