// Prints the TensorFlow registry, a line for each op: name, result names and limits, between tabs.
// With the argument "tflite", it prints the name and the limits of each TFLite operator, and
// with "stablehlo" of each op of that.
// With "layers", "operations" or "functions", it prints the name, the versions of Keras and the
// limits of each that a Keras file may hold. With "harmless", it reads lines of an op and an
// attribute, and prints those that are declared so. With "ir", it prints the signature, meaning,
// attributes, traits and abilities of the IR's ops.
#include <iostream>

#include "import/keras/registry.h"
#include "import/keras/tf_ops/functions.h"
#include "import/stablehlo/registry.h"
#include "import/tf/attributes.h"
#include "import/tf/registry.h"
#include "import/tflite/builtins.h"
#include "ir/op_info.h"

namespace {

void list_ir_ops() {
  using namespace tensorferry;
  for (int op = 0; op < static_cast<int>(Op::kCount); ++op) {
    const OpInfo& info = info_of(static_cast<Op>(op));
    std::cout << info.signature << '\t' << info.meaning << '\t';
    for (const auto& [type, name] : fields_of(info.attrs)) std::cout << name << ": " << type << ';';
    std::cout << '\t' << static_cast<uint32_t>(info.traits) << '\t'
              << (info.evaluate ? "folds " : "") << (info.decompose ? "decomposes" : "") << '\n';
  }
}

constexpr std::pair<std::string_view, const tensorferry::keras::Registry& (*)()>
    kKerasRegistries[] = {{"layers", tensorferry::keras::layers},
                          {"operations", tensorferry::keras::operations},
                          {"functions", tensorferry::keras::tensorflow_functions}};

void list_keras(const tensorferry::keras::Registry& registry) {
  for (const auto& [name, entry] : registry.all()) {
    const tensorferry::keras::LayerTraits& traits = entry.traits;
    const char* versions = traits.only_keras2 ? "2" : traits.since.major >= 3 ? "3" : "2, 3";
    std::cout << name << '\t' << versions << '\t' << traits.limits << '\n';
  }
}

}  // namespace

int main(int count, char** arguments) {
  if (count > 1 && std::string_view(arguments[1]) == "ir") {
    list_ir_ops();
    return 0;
  }
  if (count > 1 && std::string_view(arguments[1]) == "tflite") {
    for (const auto& [name, entry] : tensorferry::tflite::builtins().all()) {
      std::cout << name << '\t' << entry.traits.limits << '\n';
    }
    return 0;
  }
  if (count > 1 && std::string_view(arguments[1]) == "stablehlo") {
    for (const auto& [name, entry] : tensorferry::stablehlo::registry().all()) {
      std::cout << name << '\t' << entry.traits.limits << '\n';
    }
    return 0;
  }
  for (const auto& [kind, registry] : kKerasRegistries) {
    if (count < 2 || arguments[1] != kind) continue;
    list_keras(registry());
    return 0;
  }
  if (count > 1 && std::string_view(arguments[1]) == "harmless") {
    for (std::string op, attr; std::cin >> op >> attr;) {
      if (tensorferry::tf::is_harmless(op, attr)) std::cout << op << ' ' << attr << '\n';
    }
    return 0;
  }
  for (const auto& [name, entry] : tensorferry::tf::registry().all()) {
    std::cout << name << '\t' << entry.traits.outputs << '\t' << entry.traits.limits << '\n';
  }
}
