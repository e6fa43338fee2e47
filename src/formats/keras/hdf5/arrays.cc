#include "formats/keras/hdf5/arrays.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace tensorferry::keras::hdf5 {
namespace {

constexpr size_t kBlockChecksumSize = 4;
/// Keeps all arithmetic on the numbers of entries from overflowing.
constexpr int kMostCountBits = 40;

/// Collects the runs of one array.
class ArrayRuns {
 public:
  ArrayRuns(Storage& storage, size_t entry_size, int page_bits)
      : storage_(storage), entry_size_(entry_size) {
    if (entry_size == 0 || page_bits > kMostCountBits)
      damaged("an HDF5 array has impossible sizes");
    page_count_ = uint64_t{1} << page_bits;
  }

  /// The first field of a block of the array that is its own.
  [[nodiscard]] Cursor block_at(Address address, std::string_view signature) const {
    Cursor block = storage_.structure_at(address, signature);
    block.skip(1 + storage_.widths().address);
    return block;
  }

  /// 0 for a block that is too small to have pages.
  [[nodiscard]] uint64_t pages_for(uint64_t count) const {
    return count <= page_count_ ? 0 : (count - 1) / page_count_ + 1;
  }

  void add(Cursor& block, uint64_t first, uint64_t count) {
    runs_.push_back({first, entry_size_, storage_.block(block, count * entry_size_)});
  }

  /// A checksum comes before each page. A page that was never written has a clear bit in `written`.
  void add_pages(Cursor block, uint64_t first, uint64_t count, std::string_view written,
                 uint64_t first_bit) {
    for (uint64_t done = 0, bit = first_bit; done < count; done += page_count_, ++bit) {
      const uint64_t own = std::min(page_count_, count - done);
      storage_.block(block, kBlockChecksumSize);
      if ((written[bit / 8] & (0x80 >> bit % 8)) != 0) {
        add(block, first + done, own);
      } else {
        block.skip(own * entry_size_);
      }
    }
  }

  std::vector<ArrayRun> finish() { return std::move(runs_); }

 private:
  Storage& storage_;
  size_t entry_size_;
  uint64_t page_count_ = 0;
  std::vector<ArrayRun> runs_;
};

/// The data blocks of an extensible array come in levels. From one to the next, their size and
/// their number double in turn.
struct ArrayLevel {
  uint64_t first;
  uint64_t blocks;
  uint64_t block_count;
};

void add_data_blocks(ArrayRuns& runs, Cursor addresses, const ArrayLevel& level,
                     size_t offset_width, std::string_view written_pages) {
  const uint64_t pages = written_pages.empty() ? 0 : runs.pages_for(level.block_count);
  for (uint64_t number = 0; number < level.blocks; ++number) {
    const Address address = addresses.address();
    if (address == kUndefined) continue;
    Cursor block = runs.block_at(address, "EADB");
    block.skip(offset_width);
    const uint64_t first = level.first + number * level.block_count;
    if (pages == 0) {
      runs.add(block, first, level.block_count);
    } else {
      runs.add_pages(block, first, level.block_count, written_pages, number * pages);
    }
  }
}

}  // namespace

std::vector<ArrayRun> read_fixed_array(Storage& storage, Address header) {
  Cursor fields = storage.structure_at(header, "FAHD");
  fields.skip(1);
  const size_t entry_size = fields.byte();
  ArrayRuns runs(storage, entry_size, fields.byte());
  const uint64_t count = fields.length();
  const Address address = fields.address();
  if (address == kUndefined) return {};
  if (std::bit_width(count) > kMostCountBits) damaged("an HDF5 array has impossible sizes");
  Cursor block = runs.block_at(address, "FADB");
  if (const uint64_t pages = runs.pages_for(count); pages > 0) {
    const std::string_view written = block.take((pages + 7) / 8);
    runs.add_pages(block, 0, count, written, 0);
  } else {
    runs.add(block, 0, count);
  }
  return runs.finish();
}

std::vector<ArrayRun> read_extensible_array(Storage& storage, Address header) {
  Cursor fields = storage.structure_at(header, "EAHD");
  fields.skip(1);
  const size_t entry_size = fields.byte();
  const int count_bits = fields.byte();
  const uint64_t inline_count = fields.byte();
  ArrayLevel level{.first = inline_count, .blocks = 1, .block_count = fields.byte()};
  // Levels with fewer blocks list them in the index block, and the others in a block of their own.
  const uint64_t fewest_listed_apart = fields.byte();
  ArrayRuns runs(storage, entry_size, fields.byte());
  fields.skip(4 * storage.widths().length);
  const uint64_t count = fields.length();
  fields.skip(storage.widths().length);
  const Address address = fields.address();
  if (address == kUndefined) return {};
  if (level.block_count == 0 || std::bit_width(count) > kMostCountBits) {
    damaged("an HDF5 array has impossible sizes");
  }

  const size_t offset_width = (count_bits + 7) / 8;
  Cursor index = runs.block_at(address, "EAIB");
  runs.add(index, 0, inline_count);
  for (bool doubles_size = true; level.first < count; doubles_size = !doubles_size) {
    const uint64_t list_size = level.blocks * storage.widths().address;
    if (level.blocks < fewest_listed_apart) {
      add_data_blocks(runs, storage.block(index, list_size), level, offset_width, {});
    } else if (const Address list_address = index.address(); list_address != kUndefined) {
      Cursor list = runs.block_at(list_address, "EASB");
      list.skip(offset_width);
      const std::string_view written =
          list.take(level.blocks * ((runs.pages_for(level.block_count) + 7) / 8));
      add_data_blocks(runs, storage.block(list, list_size), level, offset_width, written);
    }
    level.first += level.blocks * level.block_count;
    (doubles_size ? level.block_count : level.blocks) *= 2;
  }
  return runs.finish();
}

}  // namespace tensorferry::keras::hdf5
