#pragma once

#include <cstdint>
#include <string>

#include "formats/common/damage.h"

namespace tensorferry {

/// A file is sound, but has a feature that is not read. The text follows the file's name.
class Unsupported : public FileError {
 public:
  explicit Unsupported(const std::string& feature, const char* cure = nullptr)
      : FileError(feature), cure_(cure) {}

  /// `usual` is the cure that the format has for a feature with none of its own.
  [[nodiscard]] const char* cure(const char* usual) const {
    return cure_ != nullptr ? cure_ : usual;
  }

 private:
  const char* cure_;
};

/// The bytes that a file may still unpack to, through all its levels of compression.
class Allowance {
 public:
  /// Trained weights shrink by a few percent, but zeros by a factor of 1,000: hence the `floor`.
  explicit Allowance(uint64_t file_size, uint64_t floor = uint64_t{64} << 20)
      : total_(floor + kMostExpansion * file_size) {}

  void add_file(uint64_t size) { total_ += kMostExpansion * size; }
  void spend(uint64_t bytes) {
    if (bytes > total_ - spent_) damaged("it would unpack to more than {} bytes", total_);
    spent_ += bytes;
  }

 private:
  static constexpr uint64_t kMostExpansion = 100;

  uint64_t total_;
  uint64_t spent_ = 0;
};

}  // namespace tensorferry
