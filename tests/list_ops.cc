// Prints the TensorFlow registry, a line for each op: name, result names and limits, between tabs.
#include <iostream>

#include "import/tf/registry.h"

int main() {
  for (const auto& [name, entry] : tensorferry::tf::registry().all()) {
    std::cout << name << '\t' << entry.traits.outputs << '\t' << entry.traits.limits << '\n';
  }
}
