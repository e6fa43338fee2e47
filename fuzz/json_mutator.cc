// Changes one value of a JSON text at a time, since few changes to its bytes would leave it JSON.
#include <cstdint>
#include <iterator>
#include <nlohmann/json.hpp>
#include <random>
#include <string>
#include <vector>

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer chooses this name.
extern "C" size_t LLVMFuzzerMutate(char* data, size_t size, size_t max_size);

namespace {

using Json = nlohmann::json;

/// Each comes after the one that holds it.
std::vector<Json*> values_in(Json& root) {
  std::vector<Json*> values{&root};
  for (size_t next = 0; next < values.size(); ++next) {
    if (!values[next]->is_structured()) continue;
    for (Json& item : *values[next]) values.push_back(&item);
  }
  return values;
}

void mutate(Json& root, std::minstd_rand& random) {
  static const Json kCorners = Json::parse(R"([
      null, true, false, 0, 1, 2, 3, -1, -2, -5, 100, 65536, 2147483647, 4294967296,
      9223372036854775807, -9223372036854775808, 0.5, -1e30, 1e300, [], [0], [1], [2, 2], [-1, 1],
      [[1, 2]], [null], {}, "", "same", "causal", "channels_first", "float16", "int32", "bool",
      "string", "mixed_bfloat16", "1.2.2", "2.15.0", "3.3.0"])");
  const std::vector<Json*> values = values_in(root);
  Json& value = *values[random() % values.size()];
  const Json& other = *values[random() % values.size()];
  const auto choice = random() % 8;
  if (choice == 0 && value.is_structured() && !value.empty()) {
    value.erase(std::next(value.begin(), random() % value.size()));
  } else if (choice == 1 && value.is_array() && !value.empty()) {
    value.push_back(Json(value[random() % value.size()]));
  } else if (choice < 3) {
    value = Json(other);
  } else if (choice < 6 && value.is_boolean()) {
    value = value == false;
  } else if (choice < 5 && value.is_string()) {
    // libFuzzer knows the words that the program has compared it with.
    std::string text = value;
    const size_t size = text.size();
    text.resize(size + 32);
    text.resize(LLVMFuzzerMutate(text.data(), size, text.size()));
    value = text;
  } else {
    value = kCorners[random() % kCorners.size()];
  }
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer chooses this name.
extern "C" size_t LLVMFuzzerCustomMutator(char* data, size_t size, size_t max_size, uint32_t seed) {
  std::minstd_rand random(seed);
  Json root = Json::parse(data, data + size, nullptr, /*allow_exceptions=*/false);
  if (root.is_discarded() || random() % 16 == 0) return LLVMFuzzerMutate(data, size, max_size);
  mutate(root, random);
  return root.dump(-1, ' ', false, Json::error_handler_t::ignore).copy(data, max_size);
}
