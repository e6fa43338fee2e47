#include "passes/layout/permuted_op.h"

#include <gtest/gtest.h>

namespace tensorferry {
namespace {

const Ints kChannelsFirst{0, 3, 1, 2};

TEST(LayoutAfterReshape, MergesAxesThatAreStoredTogether) {
  SymbolTable symbols;
  const Dim h = symbols.named("H");
  EXPECT_EQ(layout_after_reshape({2, h, 5, 3}, {2, h * 5, 3}, kChannelsFirst), (Ints{0, 2, 1}));
}

TEST(LayoutAfterReshape, SplitsAnAxisInPlace) {
  EXPECT_EQ(layout_after_reshape({2, 4, 5, 6}, {2, 4, 5, 2, 3}, kChannelsFirst),
            (Ints{0, 3, 4, 1, 2}));
}

TEST(LayoutAfterReshape, CannotMergeAxesThatAreStoredApart) {
  EXPECT_EQ(layout_after_reshape({2, 4, 5, 3}, {2, 4, 15}, kChannelsFirst), std::nullopt);
}

}  // namespace
}  // namespace tensorferry
