#include "import/tf/registry.h"

namespace tensorferry::tf {
namespace {

Value matmul(Builder& b, const SourceNode& node) {
  const bool is_plain = node.op() == "MatMul";
  const auto operand = [&](int64_t position, std::string_view transposed) {
    const Value x = node.input(position);
    require(!is_plain || x.rank() == 2, "an operand's rank is {}, not 2", x.rank());
    return node.flag(transposed) ? b.move_axis(x, -1, -2) : x;
  };
  const Value x = operand(0, is_plain ? "transpose_a" : "adj_x");
  return b.matmul(x, operand(1, is_plain ? "transpose_b" : "adj_y"));
}

}  // namespace

void register_matmul_ops(Registry& ops) {
  ops.add({"MatMul", "BatchMatMul", "BatchMatMulV2"}, matmul);
}

}  // namespace tensorferry::tf
