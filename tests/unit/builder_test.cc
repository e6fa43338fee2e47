#include "ir/builder.h"

#include <gtest/gtest.h>

#include <cmath>

#include "ir/extremes.h"
#include "ir/op_info.h"
#include "support/errors.h"

namespace tensorferry {
namespace {

class BuilderTest : public testing::Test {
 protected:
  std::shared_ptr<SymbolTable> symbols = std::make_shared<SymbolTable>();
  Dim n = symbols->named("N");
  Builder b{symbols};
  Value x = b.add_input({"x"}, {DType::kF32, {n, 6}});

  int count_nodes(Value output, Op op) {
    b.add_output({"y"}, output);
    int count = 0;
    for_each_node(b.finish().main, [&](const Node& node) { count += node.op == op ? 1 : 0; });
    return count;
  }
};

TEST(OpTable, EveryOpIsDefined) {
  for (int op = 0; op < static_cast<int>(Op::kCount); ++op) {
    EXPECT_FALSE(name_of(static_cast<Op>(op)).empty()) << op;
  }
}

TEST(Extremes, AreTheEndsOfTheRangeAndStringsHaveNone) {
  EXPECT_EQ(lowest_of(DType::kI8).ints(), Ints{-128});
  EXPECT_EQ(highest_of(DType::kU16).ints(), Ints{65535});
  EXPECT_EQ(lowest_of(DType::kU64).ints(), Ints{0});
  EXPECT_THROW(highest_of(DType::kString), Refusal);
  EXPECT_THROW(lowest_of(DType::kString), Refusal);
}

TEST(Tensor, EveryHalfSurvivesARoundTrip) {
  for (const DType dtype : {DType::kF16, DType::kBF16}) {
    for (int bits = 0; bits < 1 << 16; ++bits) {
      const Tensor original(dtype, {}, Tensor::of_ints(DType::kU16, {}, {bits}).bytes());
      if (std::isnan(original.reals().front())) continue;
      ASSERT_EQ(Tensor::of_reals(dtype, {}, original.reals()), original) << bits;
    }
  }
}

TEST(Tensor, HalvesRoundToEvenAndOverflowToInfinity) {
  EXPECT_EQ(Tensor::of_reals(DType::kF16, {4}, {2049, 2051, 65519, 65520}).reals(),
            (Reals{2048, 2052, 65504, HUGE_VAL}));
}

TEST_F(BuilderTest, EqualNodesAreShared) { EXPECT_EQ(x * 2 + 1, x * 2 + 1); }

TEST_F(BuilderTest, MisfitOperandsAreRefused) {
  EXPECT_THROW(x + b.cast(x, DType::kF64), Refusal);
  EXPECT_THROW(b.matmul(x, b.full(DType::kF32, {5, 2}, 1)), Refusal);
  EXPECT_THROW(b.slice_axis(x, 1, 4, 3), Refusal);
}

TEST_F(BuilderTest, SizesStaySymbolicThroughShapeArithmetic) {
  const Value shape = b.vector(x.shape(), DType::kI32);
  const Value total = b.reduce(Op::kReduceProd, b.cast(shape, DType::kI64), {0});
  const Value list = b.stack({b.apply(Op::kFloorDiv, total, 4), total + 1}, 0);
  EXPECT_EQ(known_dims(list), (Dims{floor_div(n * 3, 2), n * 6 + 1}));
}

TEST_F(BuilderTest, APartlyComputedListKeepsItsKnownSizes) {
  const Value computed = b.add_input({"k"}, {DType::kI64, {1}});
  const Dims sizes = b.dims_of(b.concat({b.vector({n, 3}), computed}, 0));
  EXPECT_EQ(sizes, (Dims{n, 3, b.dims_of(computed).front()}));
}

TEST_F(BuilderTest, PruningKeepsWhatDefinesASymbol) {
  const Dim found = b.nonzero(b.less(x, 0)).dim(0);
  EXPECT_EQ(count_nodes(b.full(DType::kF32, {found}, 1), Op::kNonZero), 1);
}

TEST_F(BuilderTest, LargeWeightsAreTransformedOnlyWhenRead) {
  int reads = 0;
  const Value weights = b.constant(Tensor::deferred(DType::kF32, {64, 32}, [&] {
    ++reads;
    return Tensor::of_reals(DType::kF32, {2048}, Reals(2048, 3)).bytes();
  }));
  const Value result = b.transpose(weights * 2, {1, 0});
  EXPECT_EQ(reads, 0);
  EXPECT_EQ(result.constant()->reals(), Reals(2048, 6));
  EXPECT_EQ(reads, 1);
}

TEST_F(BuilderTest, OnlyTheSizesThatALoopChangesAreForgotten) {
  const Values last = b.for_loop(n, {x, x}, [&](Value /*turn*/, const Values& state) {
    return Values{b.concat({state[0], state[1]}, 0), state[1]};
  });
  EXPECT_NE(last[0].dim(0), n);
  EXPECT_EQ(last[0].dim(1), 6);
  EXPECT_EQ(last[1], x);
}

}  // namespace
}  // namespace tensorferry
