#include "ir/op_info.h"

namespace tensorferry {
namespace {

Types infer_lookup(const Node& node) { return {{DType::kI64, node.input(0).shape()}}; }

}  // namespace

void define_lookup_op(OpTable& table) {
  // Maps each integer or string that is among the distinct "keys" to the int64 at the same place
  // in "values", and any other to "missing". There is at least one key.
  table[Op::kLookup] = {.name = "lookup", .infer = infer_lookup, .role = Role::kOrders};
}

}  // namespace tensorferry
