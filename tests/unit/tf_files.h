#pragma once

#include <gtest/gtest.h>
#include <snappy.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>
#include <string>
#include <vector>

#include "formats/tf/checkpoint/table.h"
#include "formats/tf/graph_def.h"
#include "support/crc32c.h"
#include "tensorferry/error.h"

// Builds TensorFlow's files byte by byte. Field numbers are spelt out here and in the tests, so
// that a wrong number in the reader cannot cancel itself.
namespace tensorferry::tf::test {

using Sizes = std::vector<int64_t>;
using Names = std::vector<std::string>;

inline std::string varint(uint64_t value) {
  std::string bytes;
  for (; value >= 0x80; value >>= 7) bytes += static_cast<char>(value | 0x80);
  return bytes + static_cast<char>(value);
}

template <typename Number>
std::string raw(std::initializer_list<Number> values) {
  return {reinterpret_cast<const char*>(values.begin()), values.size() * sizeof(Number)};
}

inline std::string field(uint64_t number, const std::string& bytes) {
  return varint(number << 3 | 2) + varint(bytes.size()) + bytes;
}

inline std::string integer(uint64_t number, int64_t value) {
  return varint(number << 3) + varint(value);
}

template <typename Number>
std::string fixed(uint64_t number, Number value) {
  return varint(number << 3 | (sizeof value == 4 ? 5 : 1)) + raw({value});
}

inline std::string entry(uint64_t number, const std::string& key, const std::string& value) {
  return field(number, field(1, key) + field(2, value));
}

inline std::string shape(const Sizes& sizes) {
  std::string bytes;
  for (const int64_t size : sizes) bytes += field(2, integer(1, size));
  return bytes;
}

/// How both a tensor and a bundle's entry begin.
inline std::string typed(DataType dtype, const Sizes& sizes) {
  return integer(1, static_cast<int>(dtype)) + field(2, shape(sizes));
}

inline std::string node(const std::string& name, const std::string& op, const Names& inputs = {}) {
  std::string bytes = field(1, name) + field(2, op);
  for (const std::string& input : inputs) bytes += field(3, input);
  return bytes;
}

using Records = std::map<std::string, std::string>;

/// Appends a block to `file` and returns its location.
inline std::string append_block(std::string& file, const Records& records, bool compressed) {
  std::string block;
  std::string previous;
  for (const auto& [key, value] : records) {
    const size_t kept = std::ranges::mismatch(key, previous).in1 - key.begin();
    block += varint(kept) + varint(key.size() - kept) + varint(value.size());
    block += key.substr(kept) + value;
    previous = key;
  }
  block += raw<uint32_t>({0, 1});
  std::string stored = block;
  if (compressed) snappy::Compress(block.data(), block.size(), &stored);
  std::string location = varint(file.size()) + varint(stored.size());
  stored += compressed ? '\1' : '\0';
  file += stored + raw({masked_checksum(crc32c(stored))});
  return location;
}

/// Two records go in each block.
inline std::string table(const Records& records, bool compressed = false) {
  std::string file;
  Records index;
  Records pending;
  for (const auto& [key, value] : records) {
    pending[key] = value;
    if (pending.size() < 2 && key != records.rbegin()->first) continue;
    index[key] = append_block(file, pending, compressed);
    pending.clear();
  }
  std::string footer = append_block(file, {}, false);
  footer += append_block(file, index, compressed);
  footer.resize(40);
  return file + footer + raw<uint64_t>({0xdb4775248b80fb57});
}

inline std::string bundle_entry(DataType dtype, const Sizes& sizes, const std::string& data,
                                int64_t offset = 0, int64_t shard = 0) {
  return typed(dtype, sizes) + integer(3, shard) + integer(4, offset) +
         integer(5, std::ssize(data)) + fixed(6, masked_checksum(crc32c(data)));
}

template <typename Kind = FileError, typename Action>
::testing::AssertionResult fails_with(Action action, const Names& phrases) {
  try {
    action();
  } catch (const Kind& error) {
    for (const std::string& phrase : phrases) {
      if (std::string_view(error.what()).find(phrase) == std::string_view::npos) {
        return ::testing::AssertionFailure() << "no '" << phrase << "' in: " << error.what();
      }
    }
    return ::testing::AssertionSuccess();
  }
  return ::testing::AssertionFailure() << "nothing was thrown";
}

class InFolder : public ::testing::Test {
 protected:
  void SetUp() override { ASSERT_NE(::mkdtemp(folder_.data()), nullptr); }
  void TearDown() override { std::filesystem::remove_all(folder_); }

  [[nodiscard]] std::string path(const std::string& name) const { return folder_ + "/" + name; }

  std::string write(const std::string& name, const std::string& content) {
    std::filesystem::create_directories(std::filesystem::path(path(name)).parent_path());
    std::ofstream(path(name), std::ios::binary) << content;
    return path(name);
  }

  /// A bundle whose one tensor is the float "w".
  void write_bundle(const std::string& prefix, float value) {
    const std::string data = raw({value});
    write(prefix + ".index",
          table({{"", integer(1, 1)}, {"w", bundle_entry(DataType::kFloat, {}, data)}}));
    write(prefix + ".data-00000-of-00001", data);
  }

 private:
  std::string folder_ = ::testing::TempDir() + "tensorferry-XXXXXX";
};

}  // namespace tensorferry::tf::test
