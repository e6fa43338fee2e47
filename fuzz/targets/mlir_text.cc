// StableHLO as text, from its bytes to those of the result.
#include "../harness.h"

void tensorferry::fuzz::run(std::string_view input) {
  convert_somehow(write_file("model.mlir", input), input);
}
