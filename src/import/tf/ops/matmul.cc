#include "import/tf/constants.h"
#include "import/tf/registry.h"

namespace tensorferry::tf {
namespace {

Value matmul(Builder& b, const SourceNode& node) {
  const bool is_plain = node.op() == "MatMul";
  const auto operand = [&](int64_t position, std::string_view transposed) {
    Value x = node.input(position);
    if (node.op() == "BatchMatMulV3") x = b.cast(x, element_dtype(node.type("Tout")));
    require(!is_plain || x.rank() == 2, "an operand's rank is {}, not 2", x.rank());
    return node.flag(transposed) ? b.move_axis(x, -1, -2) : x;
  };
  const Value x = operand(0, is_plain ? "transpose_a" : "adj_x");
  return b.matmul(x, operand(1, is_plain ? "transpose_b" : "adj_y"));
}

Value cross(Builder& b, const SourceNode& node) {
  const auto rotated = [&](int64_t position, int64_t by) {
    const Value x = node.input(position);
    require(!never_equal(x.dim(-1), 3), "the last axis of {} is not 3", to_string(x.type()));
    return b.gather(x, b.vector({by, (by + 1) % 3, (by + 2) % 3}), -1);
  };
  return rotated(0, 1) * rotated(1, 2) - rotated(0, 2) * rotated(1, 1);
}

}  // namespace

void register_matmul_ops(Registry& ops) {
  ops.add({"MatMul", "BatchMatMul", "BatchMatMulV2", "BatchMatMulV3"}, matmul);
  ops.add("Cross", cross);
}

}  // namespace tensorferry::tf
