// Changes one field of a protobuf message and keeps the lengths around it right. Plain byte
// mutations rarely get past the parser.
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <limits>
#include <map>
#include <protozero/pbf_reader.hpp>
#include <protozero/varint.hpp>
#include <random>
#include <string>
#include <vector>

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" size_t LLVMFuzzerMutate(char* data, size_t size, size_t max_size);

namespace tensorferry::fuzz {
namespace {

using WireType = protozero::pbf_wire_type;

struct Field {
  uint32_t number;
  WireType type;
  std::string value;
};

/// Empty unless all of `bytes` is a message.
std::vector<Field> parse(const std::string& bytes) {
  // Higher numbers are most likely text that happens to parse.
  constexpr uint32_t kHighestNumber = 10;
  std::vector<Field> fields;
  try {
    for (protozero::pbf_reader reader(bytes); reader.next();) {
      if (fields.empty() && reader.tag() > kHighestNumber) return {};
      Field& field = fields.emplace_back(Field{reader.tag(), reader.wire_type()});
      if (field.type == WireType::length_delimited) {
        field.value = reader.get_string();
      } else {
        const protozero::data_view rest = reader.data();
        reader.skip();
        field.value.assign(rest.data(), rest.size() - reader.length());
      }
    }
  } catch (const protozero::exception&) {
    return {};
  }
  return fields;
}

std::string varint(uint64_t number) {
  std::string bytes;
  protozero::add_varint_to_buffer(&bytes, number);
  return bytes;
}

std::string serialize(const std::vector<Field>& fields) {
  std::string bytes;
  for (const Field& field : fields) {
    bytes += varint(uint64_t{field.number} << 3 | static_cast<uint32_t>(field.type));
    if (field.type == WireType::length_delimited) bytes += varint(field.value.size());
    bytes += field.value;
  }
  return bytes;
}

class Mutator {
 public:
  explicit Mutator(unsigned seed) : random_(seed) {}

  /// `path` stands for the field numbers that lead to these bytes.
  void mutate(std::string& bytes, uint64_t path) {
    std::vector<Field> fields = parse(bytes);
    if (fields.empty() || one_in(40)) return mutate_leaf(bytes);
    const auto chosen = fields.begin() + below(fields.size());
    if (one_in(16)) {
      fields.erase(chosen);
    } else if (one_in(16)) {
      fields.insert(fields.begin() + below(fields.size() + 1), Field(*chosen));
    } else {
      mutate_field(*chosen, path * 31 + chosen->number);
    }
    bytes = serialize(fields);
  }

 private:
  size_t below(size_t end) { return random_() % end; }
  bool one_in(size_t count) { return below(count) == 0; }

  int64_t awkward_integer() {
    if (!one_in(3)) return static_cast<int64_t>(below(12)) - 3;
    constexpr std::array kPowers{8, 16, 24, 30, 31, 32, 40, 62, 63};
    const uint64_t near_power = (uint64_t{1} << kPowers.at(below(kPowers.size()))) - below(2);
    return static_cast<int64_t>(one_in(4) ? -near_power : near_power);
  }

  void mutate_field(Field& field, uint64_t path) {
    if (field.type == WireType::varint) {
      field.value = varint(awkward_integer());
    } else if (field.type != WireType::length_delimited) {
      overwrite_number(field.value);
    } else if (const std::string other = exchange(path, field.value); one_in(5)) {
      field.value = other;
    } else {
      mutate(field.value, path);
    }
  }

  /// Remembers `value`, and gives one that was seen in the same place: another op, input or tensor.
  std::string exchange(uint64_t path, const std::string& value) {
    constexpr size_t kMostKept = 512;
    constexpr size_t kMostPaths = 2000;
    static std::map<uint64_t, std::vector<std::string>> seen;
    if (value.size() > kMostKept || (seen.size() > kMostPaths && !seen.contains(path)))
      return value;
    std::vector<std::string>& values = seen[path];
    (values.size() < kMostKept ? values.emplace_back() : values[below(kMostKept)]) = value;
    return values[below(values.size())];
  }

  void overwrite_number(std::string& bytes) {
    using Limits = std::numeric_limits<float>;
    constexpr std::array kFloats{0.0F, -1.0F, Limits::max(), Limits::infinity(),
                                 Limits::quiet_NaN()};
    const int64_t number =
        one_in(4) ? std::bit_cast<uint32_t>(kFloats.at(below(kFloats.size()))) : awkward_integer();
    const size_t width = bytes.size() % 8 == 0 && one_in(2) ? 8 : 4;
    std::memcpy(&bytes[below(bytes.size() / width) * width], &number, width);
  }

  void mutate_leaf(std::string& bytes) {
    if (bytes.size() >= 4 && bytes.size() % 4 == 0 && one_in(2)) return overwrite_number(bytes);
    if (!bytes.empty() && one_in(3)) {
      bytes.replace(below(bytes.size()), 1, varint(awkward_integer()));  // For packed lists.
      return;
    }
    constexpr size_t kRoom = 16;
    const size_t size = bytes.size();
    bytes.resize(size + kRoom);
    bytes.resize(LLVMFuzzerMutate(bytes.data(), size, bytes.size()));
  }

  std::minstd_rand random_;
};

}  // namespace
}  // namespace tensorferry::fuzz

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" size_t LLVMFuzzerCustomMutator(char* data, size_t size, size_t max_size, unsigned seed) {
  std::string bytes(data, size);
  tensorferry::fuzz::Mutator(seed).mutate(bytes, 0);
  return bytes.size() > max_size ? LLVMFuzzerMutate(data, size, max_size)
                                 : bytes.copy(data, max_size);
}
