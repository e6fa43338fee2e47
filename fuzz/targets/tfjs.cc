// A TF.js model.json, and after a NUL, its one shard of weights.
#include "../harness.h"

void tensorferry::fuzz::run(std::string_view input) {
  const auto [json, weights] = split_at_nul(input);
  write_file("weights.bin", weights);
  convert_somehow(write_file("model.json", json), input);
}
