#include "formats/tf/checkpoint/checkpoint.h"

#include "formats/tf/checkpoint/formats.h"
#include "formats/tf/checkpoint/paths.h"

namespace tensorferry::tf {

void CheckpointFile::check_loadable(std::string_view key, DataType dtype) const {
  if (dtype == DataType::kString || size_of(dtype) > 0) return;
  throw FileError(fmt::format(
      "'{}' holds tensor '{}' as {}, which cannot be read; save it as a plain numeric type", path,
      key, name_of(dtype)));
}

std::shared_ptr<const Checkpoint> open_checkpoint(const std::string& prefix) {
  const CheckpointPaths paths = checkpoint_paths(prefix);
  if (!paths.bundle.empty()) return open_bundle(prefix);
  if (!paths.v1.empty()) return open_v1_checkpoint(paths.v1);
  return nullptr;
}

}  // namespace tensorferry::tf
