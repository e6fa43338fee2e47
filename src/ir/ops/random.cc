#include "ir/op_info.h"

namespace tensorferry {
namespace {

Types infer_random(const Node& node) { return {{node.attrs.dtype(), node.attrs.dims("shape")}}; }

}  // namespace

void define_random_op(OpTable& table) {
  // Independent draws of a float32 or float64 "dtype" and a "shape": standard normal ones with
  // "normal", and otherwise uniform in [0, 1).
  table[Op::kRandom] = {.name = "random", .infer = infer_random};
}

}  // namespace tensorferry
