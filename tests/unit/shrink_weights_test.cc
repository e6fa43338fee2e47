#include "passes/weights/shrink_weights.h"

#include <gtest/gtest.h>

#include "ir/builder.h"

namespace tensorferry {
namespace {

TEST(ShrinkWeights, HalvesWeightsWhoseCastIsNotFolded) {
  constexpr int64_t kSide = 4097;
  constexpr int kLongRecipe = 16;
  const auto zeros = [] { return Bytes(std::string(kSide * kSide * sizeof(float), '\0')); };
  Builder b(std::make_shared<SymbolTable>());
  const Value x = b.add_input({"x"}, {DType::kF32, {1, kSide}});
  const Tensor weights = Tensor::deferred(DType::kF32, {kSide, kSide}, zeros, kLongRecipe);
  b.add_output({"y"}, b.matmul(x, b.constant(weights)));

  std::vector<std::string> notes;
  const Graph shrunk = shrink_weights(b.finish(), WeightFormat::kFloat16, notes);
  const Value used = shrunk.main.results.front().input(1);
  ASSERT_TRUE(used.is(Op::kDequantize));
  EXPECT_EQ(used.input(0).dtype(), DType::kF16);
  EXPECT_TRUE(notes.empty());
}

}  // namespace
}  // namespace tensorferry
