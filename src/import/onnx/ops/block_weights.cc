// ONNX Runtime's weights of a few bits, with a scale for each block. They become floats.
#include "import/onnx/axes.h"
#include "import/onnx/operands.h"
#include "import/onnx/products.h"
#include "import/onnx/registry.h"
#include "ir/axes.h"

namespace tensorferry::onnx {
namespace {

int64_t bits_of(const SourceNode& node) {
  const int64_t bits = node.integer("bits", 4);
  require(bits == 2 || bits == 4 || bits == 8, "it has {} bits", bits);
  return bits;
}

/// The numbers in each byte, lowest first, along the last axis. Arithmetic on large weights is put
/// off until they are written only if it is on floats.
Value unpack_bits(Builder& b, Value bytes, int64_t bits) {
  Value rest = b.cast(bytes, DType::kF32);
  Values numbers;
  for (int64_t taken = bits; taken < 8; taken += bits) {
    const Value higher = b.apply(Op::kFloor, rest / (1 << bits));
    numbers.push_back(rest - higher * (1 << bits));
    rest = higher;
  }
  numbers.push_back(rest);
  return b.reshape_axes(b.stack(numbers, -1), bytes.rank() - 1, 2, {bytes.dim(-1) * (8 / bits)});
}

/// `scales` and `zeros` have an element for each block along `axis`. Of `zeros`, a scalar will do.
Value scale_blocks(Builder& b, const SourceNode& node, Value levels, int64_t axis, Value scales,
                   Value zeros) {
  const int64_t block = node.integer("block_size", 128);
  require(0 < block && block <= INT32_MAX, "the block size is {}", block);
  const Dim length = levels.dim(axis);
  const Dim count = scales.dim(axis);
  const Value whole = b.pad_axis(levels, axis, 0, count * block - length);
  const Value blocks = b.reshape_axes(whole, axis, 1, {count, block});
  if (zeros.rank() > 0) {
    zeros = b.unsqueeze(b.slice(zeros, Dims(scales.rank(), 0), scales.shape()), axis + 1);
  }
  const Value reals = (blocks - zeros) * b.unsqueeze(b.cast(scales, DType::kF32), axis + 1);
  return b.cast(b.slice_axis(b.reshape(reals, whole.shape()), axis, 0, length), scales.dtype());
}

Value rows_of(Builder& b, Value x, Dim count) {
  return b.reshape(x, {count, missing_factor(x.size(), count)});
}

Value matmul_n_bits(Builder& b, const SourceNode& node) {
  require(!node.has_input(4) && !node.flag("weight_prepacked"),
          "reordered or prepacked weights are not supported");
  const int64_t bits = bits_of(node);
  const Dim outputs = node.integer("N");
  Value zeros = b.scalar(DType::kF32, 1 << (bits - 1));
  if (node.has_input(3)) {
    zeros = rows_of(b, node.input(3), outputs);
    zeros = is_float(zeros.dtype()) ? b.cast(zeros, DType::kF32) : unpack_bits(b, zeros, bits);
  }
  const Value levels = unpack_bits(b, rows_of(b, node.input(1), outputs), bits);
  const Value rows = scale_blocks(b, node, levels, 1, rows_of(b, node.input(2), outputs), zeros);
  const Value weights = b.transpose(b.slice_axis(rows, 1, 0, node.integer("K")), {1, 0});
  const Value sums = matrix_product(b, node.input(0), weights);
  return node.has_input(5) ? sums + node.input(5) : sums;
}

Value gather_block_quantized(Builder& b, const SourceNode& node) {
  const int64_t bits = bits_of(node);
  const bool is_packed = !narrow_type_of(node.operand(0));
  const auto numbers = [&](Value x) {
    return is_packed ? unpack_bits(b, x, bits) : b.cast(x, DType::kF32);
  };
  const Value levels = numbers(node.input(0));
  const Value zeros = node.has_input(3) ? numbers(node.input(3))
                                        : b.scalar(DType::kF32, is_packed ? 1 << (bits - 1) : 0);
  const int64_t blocked = normalize_axis(node.integer("quantize_axis", 1), levels.rank());
  const Value table = scale_blocks(b, node, levels, blocked, node.input(2), zeros);
  const int64_t axis = node.integer("gather_axis", 0);
  return b.gather(table, from_start(b, node.input(1), table.dim(axis)), axis);
}

}  // namespace

void register_block_weights(Registry& ops) {
  // That level lets a kernel round the other operand; it need not.
  ops.add("com.microsoft.MatMulNBits", matmul_n_bits, {.harmless = {"accuracy_level"}});
  ops.add("com.microsoft.GatherBlockQuantized", gather_block_quantized, {.takes_narrow = true});
}

}  // namespace tensorferry::onnx
