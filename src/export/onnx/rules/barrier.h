#pragma once

#include "export/onnx/emitter.h"

namespace tensorferry::onnx {

/// `x` again, through a node that ONNX Runtime's optimizer does not fuse across. It copies no data:
/// in a Reshape, a 0 keeps the size that is there.
inline Name barrier(Emitter& e, const Name& x, int64_t rank) {
  return e.node("Reshape", {x, e.vector(Dims(rank, 0))});
}

/// The value whose node makes `x` in the output, in which assumptions leave no trace.
inline Value written_as(Value x) { return x.is(Op::kAssume) ? x.input(0) : x; }

}  // namespace tensorferry::onnx
