#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "formats/keras/limits.h"
#include "support/bytes.h"

namespace tensorferry::keras {

/// A zip archive in memory. All of it throws Damage or Unsupported.
class Archive {
 public:
  /// Spends what all the members unpack to, before any is read.
  Archive(Bytes content, Allowance& allowance);
  ~Archive();

  /// With slashes, even where the archive has backslashes.
  [[nodiscard]] std::vector<std::string> names() const;
  /// Checked against its CRC. A member that is not compressed is a view.
  std::optional<Bytes> find(const std::string& name);

 private:
  struct State;

  std::unique_ptr<State> state_;
};

}  // namespace tensorferry::keras
