// The model.json of a TensorFlow.js layers model, which can hold the config of any Keras. Its
// weights are made up to fit.
#include <algorithm>

#include "../harness.h"
#include "formats/common/json.h"

namespace tensorferry::fuzz {
namespace {

size_t size_of_weights(const Json& root) {
  constexpr double kLargest = 1 << 20;
  double total = 0;
  for (const Json& group : json_member(root, {"weightsManifest"})) {
    for (const Json& entry : json_member(group, {"weights"})) {
      double size = json_member(entry, {"dtype"}) == "int8" ? 1 : 4;
      for (const Json& axis : json_member(entry, {"shape"})) {
        size *= axis.is_number() ? std::clamp(axis.get<double>(), 0.0, kLargest) : 0;
        size = std::min(size, kLargest);
      }
      total += size;
    }
  }
  return std::min(total, kLargest);
}

}  // namespace

void run(std::string_view input) {
  std::string weights(size_of_weights(Json::parse(input, nullptr, /*allow_exceptions=*/false)), 0);
  // As float32, numbers between 0.1 and 1.
  for (size_t at = 0; at < weights.size(); ++at)
    weights[at] = at % 4 == 3 ? 0x3e + at % 8 / 4 : at % 127;
  write_file("weights.bin", weights);
  convert_somehow(write_file("model.json", input), input);
}

}  // namespace tensorferry::fuzz
