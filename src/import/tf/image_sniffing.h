#pragma once

#include "formats/tf/graph_def.h"
#include "import/common/operand.h"

namespace tensorferry::tf {

/// Before TensorFlow 2.4, decode_image read a file's first bytes to choose among four decoders.
/// Whichever it chooses, the result is fed the pixels, so the file is taken for a JPEG.
/// Gives the result of a node that reads or compares those bytes, and a null Value for any other.
Value sniffed(Builder& b, const NodeDef& def, const Operands& operands);

}  // namespace tensorferry::tf
