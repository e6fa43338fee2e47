// A graph in protobuf's text format, and after a NUL, the vocabulary file that it may name.
#include "../harness.h"

void tensorferry::fuzz::run(std::string_view input) {
  const auto [graph, vocabulary] = split_at_nul(input);
  write_file("vocabulary", vocabulary);
  inspect(write_file("model.pbtxt", graph));
}
