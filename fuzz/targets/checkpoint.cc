// A V1 checkpoint, or the index of a V2 bundle followed by its one data file.
#include "formats/tf/checkpoint/formats.h"

#include "../harness.h"
#include "formats/tf/checkpoint/table.h"
#include "support/crc32c.h"

// Stands in for the library's, as no mutation would get past a real checksum.
uint32_t tensorferry::crc32c(std::string_view /*bytes*/, uint32_t /*previous*/) { return 0; }

void tensorferry::fuzz::run(std::string_view input) {
  size_t end = input.size();
  while (end > 0 && !tf::is_table(input.substr(0, end))) --end;
  const bool is_bundle = end > 0 && end < input.size();
  const std::string path = write_file("model.index", is_bundle ? input.substr(0, end) : input);
  write_file("model.data-00000-of-00001", input.substr(end));
  const auto checkpoint =
      is_bundle ? tf::open_bundle(path.substr(0, path.rfind('.'))) : tf::open_v1_checkpoint({path});
  for (const char* key : {"floats", "halves", "integers", "strings", "parts"}) {
    if (const auto tensor = checkpoint->find(key)) tensor->load();
  }
}
