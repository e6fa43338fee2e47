#include "formats/keras/hdf5/filters.h"

#include <algorithm>
#include <array>
#include <utility>

#include "formats/common/inflate.h"

namespace tensorferry::keras::hdf5 {
namespace {

constexpr size_t kFletcherSize = 4;

std::string inflated(const std::string& stored, size_t most) {
  std::optional<std::string> content = inflate(stored, Framing::kZlib, most);
  if (!content) damaged("a compressed HDF5 chunk is corrupt");
  return *std::move(content);
}

/// A shuffle puts the first bytes of all elements together, then the second ones, and so on.
std::string unshuffled(const std::string& stored, size_t width) {
  std::string content = stored;
  const size_t count = width == 0 ? 0 : stored.size() / width;
  for (size_t element = 0; element < count; ++element) {
    for (size_t byte = 0; byte < width; ++byte) {
      content[element * width + byte] = stored[byte * count + element];
    }
  }
  return content;
}

/// Two running sums of big-endian pairs of bytes follow the data.
void remove_checksum(std::string& stored) {
  constexpr uint64_t kModulus = 0xffff;
  ByteReader rest(stored);
  std::array<uint64_t, 2> sums{};
  for (ByteReader data(rest.take(rest.left() - kFletcherSize)); data.left() > 0;) {
    sums[0] += data.byte() << 8;
    if (data.left() > 0) sums[0] += data.byte();
    sums[0] %= kModulus;
    sums[1] = (sums[1] + sums[0]) % kModulus;
  }
  for (const uint64_t sum : sums) {
    if (rest.number(2) % kModulus != sum) damaged("an HDF5 chunk fails its checksum");
  }
  stored.resize(stored.size() - kFletcherSize);
}

}  // namespace

Filters::Filters(std::optional<Cursor> message) {
  constexpr uint64_t kFirstPluginId = 256;
  if (!message) return;
  const bool is_padded = message->byte() == 1;
  const size_t count = message->byte();
  if (is_padded) message->skip(6);
  while (filters_.size() < count) {
    const uint64_t id = message->number(2);
    const uint64_t name_size = is_padded || id >= kFirstPluginId ? message->number(2) : 0;
    message->skip(2);  // Flags.
    const uint64_t values_size = 4 * message->number(2);
    const std::string_view name = message->take(name_size);
    if (id < kDeflate || id > kFletcher32) {
      throw Unsupported(fmt::format(
          "is compressed with the HDF5 filter {}",
          name.empty() ? std::to_string(id) : std::string(name.substr(0, name.find('\0')))));
    }
    if (std::ranges::count(filters_, static_cast<Id>(id), &Filter::id) > 0) {
      damaged("an HDF5 dataset has one filter twice");
    }
    Cursor values = message->part(values_size + (is_padded ? padding_to_8(values_size) : 0));
    filters_.push_back({static_cast<Id>(id), id == kShuffle ? uint32_t(values.number(4)) : 0});
  }
}

std::string Filters::undo(std::string_view stored, uint32_t skipped, size_t size) const {
  std::string content(stored);
  for (size_t number = filters_.size(); number-- > 0;) {
    if ((skipped >> number & 1) != 0) continue;
    const Filter& filter = filters_[number];
    if (filter.id == kDeflate) content = inflated(content, size + kFletcherSize);
    if (filter.id == kShuffle) content = unshuffled(content, filter.parameter);
    if (filter.id == kFletcher32) remove_checksum(content);
  }
  if (content.size() != size) damaged("an HDF5 chunk has the wrong size");
  return content;
}

}  // namespace tensorferry::keras::hdf5
