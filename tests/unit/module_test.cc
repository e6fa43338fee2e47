#include "import/common/module.h"

#include "formats/tf/checkpoint/checkpoint.h"
#include "import/tf/source.h"
#include "tf_files.h"

namespace tensorferry::tf::test {
namespace {

/// "train" adds x * w to the variable "total", and "infer" reads that and gives x * w + total.
class TwoSignatures : public InFolder {
 protected:
  // Large enough for two tensors to be equal only if they share their storage.
  static constexpr int64_t kSize = 100'000;

  void SetUp() override {
    InFolder::SetUp();
    const std::string data(kSize * sizeof(float), '\1');
    const std::string stored = bundle_entry(DataType::kFloat, {kSize}, data);
    write("saved.index", table({{"", integer(1, 1)}, {"total", stored}, {"w", stored}}));
    write("saved.data-00000-of-00001", data);
    model_.checkpoint = open_checkpoint(path("saved"));
    model_.files = {path("graph"), path("saved.index")};
    model_.resources = {{"total", "total"}, {"w", "w"}};
    model_.graph.nodes = {{"x", "Placeholder"},
                          {"w", "VarHandleOp"},
                          {"total", "VarHandleOp"},
                          {"read_w", "ReadVariableOp", {"w"}},
                          {"read_total", "ReadVariableOp", {"total"}},
                          {"product", "Mul", {"x", "read_w"}},
                          {"update", "AssignAddVariableOp", {"total", "product"}},
                          {"sum", "AddV2", {"product", "read_total"}},
                          {"unknown", "NoSuchOp", {"x"}}};
    const SignatureTensor x{"x", "x:0", DataType::kFloat, Sizes{kSize}};
    model_.signatures = {{"broken", {x}, {{"y", "unknown:0"}}},
                         {"infer", {x}, {{"y", "sum:0"}}},
                         {"train", {x}, {{"y", "product:0"}}, {"update"}}};
  }

  ImportedModule imported(const Names& keys) {
    std::vector<Options> signatures;
    for (const std::string& key : keys) signatures.push_back({.signature = key});
    return import_module(ModelSource(model_), signatures);
  }

  static std::vector<Tensor> weights_of(const Graph& graph) {
    std::vector<Tensor> weights;
    for_each_node(graph.main, [&](const Node& each) {
      if (const Tensor* tensor = Value{&each}.constant()) weights.push_back(*tensor);
    });
    return weights;
  }

  Model model_;
};

TEST_F(TwoSignatures, ShareAWeightAndAVariable) {
  const ImportedModule both = imported({"infer", "train"});
  ASSERT_EQ(both.module.functions.size(), 2);
  const auto& [first_key, infer] = both.module.functions[0];
  const auto& [second_key, train] = both.module.functions[1];
  EXPECT_EQ((Names{first_key, second_key}), (Names{"infer", "train"}));
  for (const Report& report : both.reports) EXPECT_TRUE(report.obstacles.empty());

  ASSERT_EQ(weights_of(infer).size(), 1);
  EXPECT_TRUE(weights_of(infer) == weights_of(train));

  for (const Graph* graph : {&infer, &train}) {
    ASSERT_EQ(graph->inputs.size(), 2);
    EXPECT_EQ(graph->inputs[1].variable, "total");
  }
  EXPECT_TRUE(infer.inputs[1].default_value == train.inputs[1].default_value);
  // One only reads it, and the other changes it.
  EXPECT_EQ(infer.outputs.size(), 1);
  EXPECT_EQ(train.outputs.back().variable, "total");
  EXPECT_TRUE(train.main.results.back().is(Op::kAdd));
}

TEST_F(TwoSignatures, OneAloneSeesNothingOfTheOthers) {
  const ImportedModule alone = imported({"infer"});
  ASSERT_EQ(alone.module.functions.size(), 1);
  EXPECT_TRUE(alone.reports[0].obstacles.empty());
  EXPECT_TRUE(alone.reports[0].state.empty());
  EXPECT_EQ(weights_of(alone.module.functions[0].graph).size(), 2);
  // Weights of separate readings of a model are not equal, so the test above proves sharing.
  EXPECT_FALSE(weights_of(alone.module.functions[0].graph) ==
               weights_of(imported({"infer"}).module.functions[0].graph));
}

}  // namespace
}  // namespace tensorferry::tf::test
