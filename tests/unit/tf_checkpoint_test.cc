#include "formats/tf/checkpoint/checkpoint.h"
#include "formats/tf/checkpoint/slices.h"
#include "tf_files.h"

namespace tensorferry::tf::test {
namespace {

using namespace std::string_literals;
using enum DataType;

/// Every row, and these columns.
std::string columns(int64_t start, int64_t length) {
  return field(1, "") + field(1, integer(1, start) + integer(2, length));
}

std::string v1_file(const std::string& slice, const std::string& values) {
  const std::string listed = field(1, "w") + field(2, shape({2, 3})) + integer(3, 6);
  const std::string piece = field(1, "w") + field(2, slice) + field(3, field(7, values));
  return table({{"", field(1, field(1, listed))}, {"piece", field(2, piece)}});
}

class TfCheckpoint : public InFolder {
 protected:
  TensorData load(const std::string& key = "w") {
    const SavedTensor saved = open_checkpoint(path("c"))->find(key).value();
    return saved.load();  // After the checkpoint is gone.
  }

  ::testing::AssertionResult load_fails_with(const Names& phrases) {
    return fails_with([&] { load(); }, phrases);
  }

  void write_records(Records records, const std::string& data) {
    records.emplace("", integer(1, 1));
    write("c.index", table(records));
    write("c.data-00000-of-00001", data);
  }
};

TEST_F(TfCheckpoint, IsNullWithoutFiles) {
  write_bundle("c-1", 1);
  EXPECT_EQ(open_checkpoint(path("c")), nullptr);
  EXPECT_EQ(open_checkpoint(path("absent/c")), nullptr);
}

TEST_F(TfCheckpoint, ReadsCompressedIndexesAndShards) {
  write("c.index", table({{"", integer(1, 2)},
                          {"layer/bias", bundle_entry(kInt8, {2}, "ab")},
                          {"layer/empty", bundle_entry(kFloat, {0, 3}, "")},
                          {"layer/kernel", bundle_entry(kInt16, {1, 2}, "wxyz", 1, 1)}},
                         true));
  write("c.data-00000-of-00002", "ab");
  write("c.data-00001-of-00002", "-wxyz");
  EXPECT_EQ(load("layer/bias").bytes.view(), "ab");
  EXPECT_EQ(load("layer/empty").shape, (Sizes{0, 3}));
  EXPECT_EQ(load("layer/kernel").bytes.view(), "wxyz");
  EXPECT_FALSE(open_checkpoint(path("c"))->find("layer"));
  EXPECT_FALSE(open_checkpoint(path("c"))->find(""));
}

TEST_F(TfCheckpoint, ReadsStrings) {
  const std::string lengths = raw<uint32_t>({2, 0, 1});
  const std::string rest = raw({masked_checksum(crc32c(lengths))}) + "abc";
  write_records({{"w", typed(kString, {3}) + integer(5, 10) +
                           fixed(6, masked_checksum(crc32c(lengths + rest)))}},
                "\2\0\1"s + rest);
  EXPECT_EQ(load().strings, (Names{"ab", "", "c"}));
}

TEST_F(TfCheckpoint, SpellsSliceKeysAsTensorFlowDoes) {
  EXPECT_EQ(slice_key("w", {{0, -1}, {64, 8192}}), "\0w\0\1\1\2\x80\x7f\xc0\x40\xe0\x20\0"s);
}

TEST_F(TfCheckpoint, JoinsPartitions) {
  write_records({{"w", typed(kInt8, {2, 3}) + field(7, columns(0, 2)) + field(7, columns(2, 1))},
                 {slice_key("w", {{}, {0, 2}}), bundle_entry(kInt8, {2, 2}, "abde")},
                 {slice_key("w", {{}, {2, 1}}), bundle_entry(kInt8, {2, 1}, "cf", 4)}},
                "abdecf");
  EXPECT_EQ(load().bytes.view(), "abcdef");
}

TEST_F(TfCheckpoint, BlamesTheDataFile) {
  const std::string data = "c.data-00000-of-00001";
  write_bundle("c", 1);
  write(data, raw({2.F}));
  EXPECT_TRUE(load_fails_with({data, "tensor 'w'", "checksum"}));
  write(data, "ab");
  EXPECT_TRUE(load_fails_with({data, "cut short"}));
  write(data, "version https://git-lfs.github.com/spec/v1\n");
  EXPECT_TRUE(load_fails_with({data, "git lfs pull"}));
  std::filesystem::remove(path(data));
  EXPECT_TRUE(load_fails_with({data, "missing"}));
}

TEST_F(TfCheckpoint, BlamesTheIndex) {
  write_records({{"w", bundle_entry(kInt8, {1}, "a", 0, 5)}}, "a");
  EXPECT_TRUE(load_fails_with({"c.index", "no shard 5"}));
  write_records({{"w", bundle_entry(kInt8, {2}, "a")}}, "a");
  EXPECT_TRUE(load_fails_with({"c.index", "does not fit"}));
  write_records({{"", integer(1, 1) + integer(2, 1)}}, "");
  EXPECT_TRUE(load_fails_with({"c.index", "big-endian"}));
  std::string index = table({{"", integer(1, 1)}});
  write("c.index", index.substr(0, index.size() - 1));
  EXPECT_TRUE(load_fails_with({"c.index", "cut short"}));
  index[3] ^= 1;
  write("c.index", index);
  EXPECT_TRUE(load_fails_with({"c.index", "checksum"}));
  std::filesystem::remove(path("c.index"));
  EXPECT_TRUE(load_fails_with({"c.index", "missing"}));
}

TEST_F(TfCheckpoint, ReadsOneV1File) {
  write("c", v1_file(field(1, "") + field(1, ""), "abcdef"));
  EXPECT_EQ(load().bytes.view(), "abcdef");
}

TEST_F(TfCheckpoint, JoinsV1ShardsOnlyIfTheyFillTheTensor) {
  write("c-00000-of-00002", v1_file(columns(0, 2), "abde"));
  EXPECT_TRUE(load_fails_with({"c-00001-of-00002", "missing"}));
  write("c-00001-of-00002", v1_file(columns(1, 1), "cf"));
  EXPECT_TRUE(load_fails_with({"overlap"}));
  write("c-00001-of-00002", v1_file(columns(3, 1), "cf"));
  EXPECT_TRUE(load_fails_with({"outside"}));
  write("c-00001-of-00002", v1_file(columns(2, 0), ""));
  EXPECT_TRUE(load_fails_with({"missing"}));
  write("c-00001-of-00002", v1_file(columns(2, 1), "c"));
  EXPECT_TRUE(load_fails_with({"wrong type or size"}));
  write("c-00001-of-00002", v1_file(columns(2, 1), "cf"));
  EXPECT_EQ(load().bytes.view(), "abcdef");
}

}  // namespace
}  // namespace tensorferry::tf::test
