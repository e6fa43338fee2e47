// A binary GraphDef, SavedModel or meta graph, from its bytes to those of the result.
#include "../harness.h"
#include "formats/common/wire.h"

void tensorferry::fuzz::run(std::string_view input) {
  // No message of TensorFlow's has this field, so the input can bring its own --shape flags.
  enum class Extra { kShape = 1000 };
  Options options;
  for (const std::string_view shape : all_of(input, Extra::kShape)) {
    options.shapes.emplace_back(shape);
  }
  convert_somehow(write_file("model.pb", input), input, options);
}
