// An HDF5 file, or a .keras archive that holds one.
#include <cstddef>
#include <cstdint>

#include "../harness.h"
#include "formats/keras/hdf5/file.h"
#include "formats/keras/model.h"
#include "support/files.h"

// Stands in for libdeflate's, as no mutation would get past a real checksum.
// NOLINTNEXTLINE(readability-identifier-naming): the linker chooses this name.
extern "C" uint32_t __wrap_libdeflate_crc32(uint32_t /*crc*/, const void* /*bytes*/,
                                            size_t /*size*/) {
  return 0;
}

namespace tensorferry::fuzz {
namespace {

/// Also those that no model would ask for.
void read_every_array(const Bytes& content) {
  const auto allowance = std::make_shared<Allowance>(content.size(), /*floor=*/0);
  for (const auto& [path, object] : keras::hdf5::read_file(content, allowance)) {
    for (const auto& [name, attribute] : object.attributes) attribute();
    if (object.data) object.data();
  }
}

}  // namespace

void run(std::string_view input) {
  const std::string path = write_file("model.h5", input);
  if (!input.starts_with("PK")) read_every_array(map_file(path));
  keras::read_model(path);
}

}  // namespace tensorferry::fuzz
