// An ONNX file, from its bytes to those of the result. Its seeds name the file itself as their
// external data.
#include "../harness.h"

void tensorferry::fuzz::run(std::string_view input) {
  convert_somehow(write_file("model.onnx", input), input);
}
