#pragma once

#include <optional>
#include <string>
#include <vector>

#include "formats/keras/hdf5/storage.h"

namespace tensorferry::keras::hdf5 {

/// What was done to each chunk of a dataset before it was stored.
class Filters {
 public:
  /// Throws Unsupported for any but gzip, shuffle and Fletcher's checksum.
  explicit Filters(std::optional<Cursor> message);

  /// Gives back the `size` bytes of a chunk. `skipped` has a bit for each filter that passed it by.
  [[nodiscard]] std::string undo(std::string_view stored, uint32_t skipped, size_t size) const;

 private:
  enum Id { kDeflate = 1, kShuffle = 2, kFletcher32 = 3 };

  struct Filter {
    Id id;
    /// For a shuffle, the size of an element.
    uint32_t parameter;
  };

  std::vector<Filter> filters_;
};

}  // namespace tensorferry::keras::hdf5
