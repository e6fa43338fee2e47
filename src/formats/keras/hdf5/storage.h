#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string_view>

#include "formats/common/byte_reader.h"
#include "formats/common/unpacking.h"
#include "support/bytes.h"

namespace tensorferry::keras::hdf5 {

using Address = uint64_t;
/// Of what has not been allocated. As a size, it means unlimited.
inline constexpr Address kUndefined = ~Address{0};

/// How many bytes a file gives to each.
struct Widths {
  size_t address = 8;
  size_t length = 8;
};

/// Also reads the fields whose widths the file chooses.
class Cursor : public ByteReader {
 public:
  Cursor(std::string_view bytes, Widths widths) : ByteReader(bytes), widths_(widths) {}

  Cursor part(uint64_t size) { return {take(size), widths_}; }
  Address address() { return number_or_undefined(widths_.address); }
  uint64_t length() { return number_or_undefined(widths_.length); }
  void expect(std::string_view signature);

 private:
  uint64_t number_or_undefined(size_t width);

  Widths widths_;
};

/// A file's bytes by address, and the bounds on the work that they may cause.
class Storage {
 public:
  /// `content` begins with the superblock.
  Storage(Bytes content, Widths widths, std::shared_ptr<Allowance> allowance);

  [[nodiscard]] Widths widths() const { return widths_; }
  /// Runs to the end of the file. It is for fields of a fixed number; use `block` to loop.
  [[nodiscard]] Cursor at(Address address) const;
  /// As that, after the signature and the version that open a structure.
  [[nodiscard]] Cursor structure_at(Address address, std::string_view signature) const;
  [[nodiscard]] Bytes share(std::string_view part) const { return content_.share(part); }

  /// The next `size` bytes, which describe the file. No two such blocks overlap in a sound file, so
  /// their sizes are counted against the file's. That ends every cycle, and all repeated work.
  Cursor block(Cursor& from, uint64_t size);
  /// For memory that is about to be taken.
  void spend(uint64_t bytes) { allowance_->spend(bytes); }

  /// An object of the global heap, which holds strings of variable length.
  std::string_view global_object(Address collection, uint64_t index);

 private:
  using Collection = std::map<uint64_t, std::string_view>;

  Collection read_collection(Address address);

  Bytes content_;
  Widths widths_;
  std::shared_ptr<Allowance> allowance_;
  uint64_t block_bytes_left_;
  std::map<Address, Collection> collections_;
};

inline uint64_t padding_to_8(uint64_t size) { return -size % 8; }

/// The bytes of a field that must hold numbers up to `most`.
size_t width_for(uint64_t most);

}  // namespace tensorferry::keras::hdf5
