#pragma once

#include <map>

#include "formats/tflite/model.h"
#include "ir/graph.h"
#include "tensorferry/tensorferry.h"

// State that stays in the file, as resource variables.
namespace tensorferry::tflite {

/// Whether this input is such state. It needs a start and a runtime with variables, and
/// READ_VARIABLE cannot copy strings.
bool stays_inside(const Port& input, const Options& options);

struct InnerVariable {
  Id start = kAbsent;
  /// An input and an output of the main subgraph. It has no new value if it is only read.
  Id old_value = kAbsent;
  Id new_value = kAbsent;
};

/// Turns those inputs into reads and those outputs into assignments, and adds the subgraph that
/// assigns the starts once.
void keep_inside(Model& model, const std::map<std::string, InnerVariable>& variables);

}  // namespace tensorferry::tflite
