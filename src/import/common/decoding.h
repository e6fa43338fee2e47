#pragma once

#include "import/common/import.h"

// No target can decode a file or parse a record, so a result starts behind that. A decoder's
// translator says what it would make of one string. An import finds the inputs that are decoded,
// and in the next, the parts of each are fed, beside a stand-in of the input's shape. The model may
// reshape or slice that, or take it apart in a loop: a decoder gets the parts of just those
// strings.
namespace tensorferry {

/// What a decoder makes of `strings`: each part, with the axes of `strings` ahead of its own.
/// Refuses strings that are not elements of an input, and asks for the parts of one that has none.
Operands decode(Import& import, Value strings, std::string_view format,
                const std::vector<DecodedPart>& parts);

/// Whether the strings are elements of an input, so that they could be decoded.
bool are_from_input(Value strings);

/// Where a part of an encoded input is fed.
std::string tensor_of_part(const std::string& encoded_tensor, const DecodedPart& part);

/// Once the parts of the plan's encoded inputs are fed, feeds a stand-in for each.
void feed_stand_ins(Import& import, const Plan& plan);

/// Removes them from the inputs of a graph, unless it reads one. Whether it could.
bool remove_stand_ins(Graph& graph);

}  // namespace tensorferry
