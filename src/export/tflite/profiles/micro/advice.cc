#include <fmt/format.h>

#include <cctype>
#include <set>

#include "export/tflite/profiles/micro/parts.h"
#include "formats/tflite/stored_model.h"

namespace tensorferry::tflite::micro {
namespace {

/// What follows "Add" in the name of the resolver's method. Mostly it is the builtin's own name.
std::string method_of(Builtin builtin) {
  if (builtin == Builtin::kBatchMatMul) return "BatchMatMul";
  if (builtin == Builtin::kCumSum) return "CumSum";
  if (builtin == Builtin::kPadV2) return "PadV2";
  std::string method;
  bool is_inside_word = false;
  for (const unsigned char letter : builtin_name(static_cast<int64_t>(builtin))) {
    if (letter != '_') method += static_cast<char>(is_inside_word ? std::tolower(letter) : letter);
    is_inside_word = std::isalpha(letter) != 0;
  }
  return method;
}

}  // namespace

void advise(const Model& model, std::vector<std::string>& notes) {
  std::set<std::string> calls;
  std::set<Id> variables;
  for (const Subgraph& subgraph : model.subgraphs) {
    for (const Operator& op : subgraph.operators) {
      calls.insert(fmt::format("resolver.Add{}();", method_of(op.builtin)));
      if (op.builtin == Builtin::kVarHandle) variables.insert(op.outputs.front());
    }
  }
  notes.push_back(
      fmt::format("register its operators: tflite::MicroMutableOpResolver<{}> resolver; {}",
                  calls.size(), fmt::join(calls, " ")));
  if (!variables.empty()) {
    notes.push_back(fmt::format(
        "for its state, give the interpreter tflite::MicroResourceVariables::Create(allocator, {})",
        variables.size()));
  }
  notes.push_back(fmt::format(
      "its activations take {} bytes of the arena with the reference kernels; the interpreter's "
      "records{} take more, so start larger and read arena_used_bytes()",
      planned_bytes(model), variables.empty() ? "" : " and the state"));
}

}  // namespace tensorferry::tflite::micro
