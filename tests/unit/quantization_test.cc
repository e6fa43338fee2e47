#include "ir/families/quantization.h"

#include <gtest/gtest.h>

#include "ir/axes.h"
#include "support/errors.h"

namespace tensorferry {
namespace {

class QuantizationTest : public testing::Test {
 protected:
  Value input(DType dtype, Dims shape) { return b.add_input({"x"}, {dtype, std::move(shape)}); }

  Value weights() {
    return dequantize(b, b.constant(Tensor::of_ints(DType::kI8, {2, 4, 3}, axis_range(-12, 12))),
                      {.scales = {0.5, 1, 2, 4}, .zero_points = {1, 2, 3, 4}, .axis = 1});
  }

  Builder b{std::make_shared<SymbolTable>()};
  const Quantization halves{.scales = {0.5}, .zero_points = {-128}};
};

TEST_F(QuantizationTest, MovesOfWeightsCarryTheAxis) {
  const std::vector<std::function<Value(Value)>> moves{
      [&](Value x) { return b.transpose(x, {1, 2, 0}); },
      [&](Value x) { return b.reshape(x, {1, 2, 1, 4, 3}); },
      [&](Value x) { return b.slice(x, {0, 1, 1}, {2, 2, 2}, {1, 2, 1}); },
      [&](Value x) { return b.take(x, 1, 2); }};
  for (const auto& move : moves) {
    const Value moved = move(weights());
    ASSERT_TRUE(moved.is(Op::kDequantize) && is_weights(moved));
    EXPECT_EQ(as_float_weights(b, moved), move(as_float_weights(b, weights())));
  }
}

TEST_F(QuantizationTest, AReshapeThatSplitsTheAxisMovesFloats) {
  EXPECT_TRUE(b.reshape(weights(), {4, 6}).is(Op::kReshape));
}

TEST_F(QuantizationTest, PaddingIsTheZeroPoint) {
  const Value reals = dequantize(b, input(DType::kI8, {3}), halves);
  const Value padded = quantize(b, b.pad(reals, {1}, {0}), halves, DType::kI8);
  ASSERT_TRUE(padded.is(Op::kPad));
  EXPECT_EQ(padded.input(1).single_number(), -128);
  EXPECT_TRUE(b.pad(reals, {1}, {0}, 0.3).is(Op::kPad));
}

TEST_F(QuantizationTest, OnlyImpliedLimitsAreDropped) {
  const Value x = input(DType::kF32, {3});
  EXPECT_EQ(quantize(b, b.clamp(x, 0, 200), halves, DType::kI8).input(0), x);
  EXPECT_NE(quantize(b, b.clamp(x, 0, 6), halves, DType::kI8).input(0), x);
  EXPECT_NE(quantize(b, b.apply(Op::kRelu, x), {.scales = {0.5}}, DType::kI8).input(0), x);
}

TEST_F(QuantizationTest, RoundsHalfToEvenAndSaturates) {
  const Value x = b.constant(Tensor::of_reals(DType::kF32, {4}, {-1, 0.25, 0.75, 1000}));
  EXPECT_EQ(quantize(b, x, halves, DType::kI8).constant()->ints(), (Ints{-128, -128, -126, 127}));
}

TEST_F(QuantizationTest, RefusesParametersThatDoNotFit) {
  const Value x = input(DType::kU8, {3});
  EXPECT_THROW(dequantize(b, x, halves), Refusal);
  EXPECT_THROW(dequantize(b, x, {.scales = {1, 2}}), Refusal);
  EXPECT_THROW(dequantize(b, x, {.scales = {-1}}), Refusal);
  EXPECT_THROW(quantize(b, b.cast(x, DType::kF32), {.scales = {0}}, DType::kI8), Refusal);
}

}  // namespace
}  // namespace tensorferry
