#include "support/crc32c.h"

#include <gtest/gtest.h>

#include <string>

namespace tensorferry {
namespace {

TEST(Crc32c, MatchesPublishedValues) {
  for (const auto checksum : {crc32c, portable_crc32c}) {
    EXPECT_EQ(checksum("", 0), 0U);
    EXPECT_EQ(checksum("123456789", 0), 0xe3069283U);
    EXPECT_EQ(checksum(std::string(32, '\0'), 0), 0x8a9136aaU);
    EXPECT_EQ(checksum(std::string(32, '\xff'), 0), 0x62a8ab43U);
  }
}

TEST(Crc32c, GivesOneResultWhereverTheBytesAreSplit) {
  std::string bytes;
  for (int i = 0; i < 100; ++i) bytes += static_cast<char>(i * 37);
  const std::string_view all = bytes;
  for (size_t cut = 0; cut <= all.size(); ++cut) {
    EXPECT_EQ(crc32c(all.substr(cut), portable_crc32c(all.substr(0, cut))), crc32c(all));
    EXPECT_EQ(portable_crc32c(all.substr(cut), crc32c(all.substr(0, cut))), crc32c(all));
  }
}

TEST(Crc32c, JoinsLanesOfLongInput) {
  std::string bytes;
  for (unsigned i = 0; i < 100'003; ++i) bytes += static_cast<char>(i * i >> 7);
  for (const size_t size : {24'575, 24'576, 49'153, 100'002}) {
    const std::string_view unaligned = std::string_view(bytes).substr(1, size);
    EXPECT_EQ(crc32c(unaligned, 7), portable_crc32c(unaligned, 7));
  }
}

}  // namespace
}  // namespace tensorferry
