#include "formats/tf/model.h"
#include "tf_files.h"

namespace tensorferry::tf::test {
namespace {

using namespace std::string_literals;

std::string small_graph() { return field(1, node("x", "Placeholder")); }

std::string meta_graph(const Names& tags = {}, const std::string& graph = small_graph()) {
  std::string info;
  for (const std::string& tag : tags) info += field(4, tag);
  return field(1, info) + field(2, graph) + field(3, field(3, "save/restore_all"));
}

std::string node_collection(const std::string& name, const std::string& item) {
  return entry(4, name, field(1, field(1, item)));
}

std::string asset(const std::string& name) { return field(1, field(1, "path:0")) + field(2, name); }

/// Each input is the placeholder of its name, and each output comes from the node "call".
std::string signature(const Names& inputs, const Names& outputs) {
  std::string bytes;
  for (const std::string& key : inputs) bytes += entry(1, key, field(1, key + ":0"));
  for (const std::string& key : outputs) bytes += entry(2, key, field(1, "call:0"));
  return entry(5, "serving_default", bytes);
}

/// Calls a wrapper with three inputs, which it passes on in the given order of a, b and c.
std::string wrapper_graph(const Names& inputs, const Names& passed_on) {
  const std::string name = "__inference_signature_wrapper_1";
  std::string header = field(1, name);
  for (const char* argument : {"a", "b", "c"}) header += field(2, field(1, argument));
  const std::string call = node("call", "PartitionedCall", inputs);
  return field(1, call + entry(5, "f", field(10, field(1, name)))) +
         field(2, field(1, field(1, header) + field(3, node("f", "PartitionedCall", passed_on))));
}

Names keys(const std::vector<SignatureTensor>& tensors) {
  Names names;
  for (const SignatureTensor& tensor : tensors) names.push_back(tensor.key);
  return names;
}

class TfModel : public InFolder {
 protected:
  Model read(const std::string& name = "", const Names& tags = {}) {
    return read_model(path(name), tags);
  }

  Model read_saved(const std::string& meta) {
    write("saved_model.pb", integer(1, 1) + field(2, meta));
    return read();
  }

  std::string weight(const std::string& name) {
    return std::string(read(name).checkpoint->find("w").value().load().bytes.view());
  }

  ::testing::AssertionResult read_fails_with(const std::string& name, const Names& phrases) {
    return fails_with([&] { read(name); }, phrases);
  }
};

TEST_F(TfModel, FindsTheFormatFromTheContent) {
  write("binary.pbtxt", small_graph());
  write("binary.pbtxt.meta", "kept by an editor");
  write("text.pb", "node { name: 'x' op: 'Placeholder' }");
  write("renamed", integer(1, 1) + field(2, meta_graph()));
  write("meta.txt", "graph_def { node { name: 'x' op: 'Placeholder' } }");
  EXPECT_EQ(read("binary.pbtxt").format, Format::kGraphDef);
  EXPECT_EQ(read("text.pb").format, Format::kGraphDef);
  EXPECT_EQ(read("renamed").format, Format::kSavedModel);
  EXPECT_EQ(read("meta.txt").format, Format::kCheckpoint);
}

TEST_F(TfModel, ReadsASavedModelByFolderOrFile) {
  EXPECT_EQ(read_saved(meta_graph()).checkpoint, nullptr);
  write_bundle("variables/variables", 2);
  EXPECT_EQ(weight(""), raw({2.F}));
  EXPECT_EQ(weight("saved_model.pb"), raw({2.F}));
  EXPECT_EQ(read().restore_node, "save/restore_all");
  EXPECT_EQ(read().files.size(), 3);
  EXPECT_TRUE(read_fails_with("variables", {"only the weights", "saved_model.pb"}));
}

TEST_F(TfModel, ChoosesAGraphByTags) {
  write("saved_model.pb", field(2, meta_graph({"train"})) + field(2, meta_graph({"serve", "gpu"})) +
                              field(2, meta_graph({"serve"})));
  EXPECT_EQ(read().tags, Names{"serve"});
  EXPECT_EQ(read("", {"gpu"}).tags, (Names{"gpu", "serve"}));
  EXPECT_TRUE(fails_with<UsageError>([&] { read("", {"eval"}); }, {"[eval]", "[gpu, serve]"}));
  write("graph", small_graph());
  EXPECT_THROW(read("graph", {"serve"}), UsageError);
}

TEST_F(TfModel, PrefersTheNewestWayToNameTheInitNode) {
  std::string meta = meta_graph() + node_collection("legacy_init_op", "legacy");
  EXPECT_EQ(read_saved(meta).init_nodes, Names{"legacy"});
  meta += node_collection("saved_model_main_op", "main:0");
  EXPECT_EQ(read_saved(meta).init_nodes, Names{"main"});
  meta += entry(5, "__saved_model_init_op", entry(2, "op", field(1, "NoOp")));
  EXPECT_EQ(read_saved(meta).init_nodes, Names{"NoOp"});
  EXPECT_TRUE(read().signatures.empty());
}

TEST_F(TfModel, FindsAssetsInsideTheFolderOnly) {
  const std::string collection = field(5, field(1, field(2, asset("old"))));
  EXPECT_EQ(read_saved(meta_graph() + entry(4, "saved_model_assets", collection)).assets.at(0).path,
            path("assets/old"));
  EXPECT_EQ(read_saved(meta_graph() + field(6, asset("words"))).assets.at(0).tensor, "path:0");
  write("inner/assets/words", "");
  std::filesystem::create_symlink(write("private", ""), path("inner/assets/link"));
  for (const std::string& name : {"../../private"s, path("private"), "link"s}) {
    write("inner/saved_model.pb", field(2, meta_graph() + field(6, asset(name))));
    EXPECT_TRUE(read_fails_with("inner", {"outside"}));
  }
}

TEST_F(TfModel, SortsSignatureKeysNaturally) {
  const Model model = read_saved(meta_graph() + signature({"b", "a"}, {"y10", "y2", "y"}));
  EXPECT_EQ(keys(model.signatures.at(0).inputs), (Names{"a", "b"}));
  EXPECT_EQ(keys(model.signatures.at(0).outputs), (Names{"y", "y2", "y10"}));
  EXPECT_EQ(model.signatures.at(0).inputs.at(0).shape, std::nullopt);
}

TEST_F(TfModel, OrdersInputsAsTheTracedFunctionTakesThem) {
  const Names sorted = {"x10", "x2", "z"};
  const auto order = [&](const Names& passed_on) {
    const std::string meta = meta_graph({}, wrapper_graph(sorted, passed_on));
    return keys(read_saved(meta + signature(sorted, {"y"})).signatures.at(0).inputs);
  };
  EXPECT_EQ(order({"c", "a", "b"}), (Names{"z", "x10", "x2"}));
  EXPECT_EQ(order({"a", "b", "c"}), (Names{"x2", "x10", "z"}));
  EXPECT_EQ(order({"c", "a"}), (Names{"x2", "x10", "z"}));
}

TEST_F(TfModel, OrdersOutputsAsKeras2ListsThem) {
  const std::string json = R"({"output_layers": [["z", 0, 0], ["a", 0, 0]]})";
  const std::string meta = meta_graph() + signature({}, {"a", "z"});
  EXPECT_EQ(
      keys(
          read_saved(meta + field(7, field(1, field(4, field(3, json))))).signatures.at(0).outputs),
      (Names{"z", "a"}));
  write("keras_metadata.pb", field(1, field(3, "root") + field(5, json)));
  EXPECT_EQ(keys(read_saved(meta + field(7, field(1, ""))).signatures.at(0).outputs),
            (Names{"z", "a"}));
}

TEST_F(TfModel, ListsTheComponentsOfSparseAndRaggedEndpoints) {
  const std::string sparse = field(4, field(1, "v:0") + field(2, "i:0") + field(3, "d:0"));
  const std::string ragged = field(5, field(2, field(1, "v:0")) + field(2, field(1, "r:0")));
  const Model model =
      read_saved(meta_graph() + entry(5, "f", entry(1, "s", sparse) + entry(1, "r", ragged)));
  EXPECT_EQ(keys(model.signatures.at(0).inputs),
            (Names{"r_0", "r_1", "s_indices", "s_values", "s_dense_shape"}));
  EXPECT_EQ(model.signatures.at(0).inputs.at(2).tensor, "i:0");
}

TEST_F(TfModel, FindsACheckpointByAnyOfItsNames) {
  write("m-1.meta", meta_graph() + node_collection("table_initializer", "fill"));
  EXPECT_TRUE(read_fails_with("m-1.meta", {"no weights", "m-1.index"}));
  write_bundle("m-1", 1);
  for (const char* name : {"", "m-1", "m-1.meta", "m-1.index", "m-1.data-00000-of-00001"}) {
    EXPECT_EQ(weight(name), raw({1.F})) << name;
  }
  EXPECT_EQ(read().init_nodes, Names{"fill"});
}

TEST_F(TfModel, FollowsAStaleCheckpointFile) {
  write_bundle("m-1", 1);
  EXPECT_TRUE(read_fails_with("", {"no graph", "m-1.meta"}));
  write("m-1.meta", meta_graph());
  write_bundle("m-2", 2);
  EXPECT_TRUE(read_fails_with("", {"several", "m-1", "m-2"}));
  for (const std::string recorded : {"m-2", "/gone/m-2", R"(C:\\gone\\m-2)"}) {
    write("checkpoint", "model_checkpoint_path: '" + recorded + "'");
    EXPECT_EQ(weight(""), raw({2.F}));
    EXPECT_EQ(weight("checkpoint"), raw({2.F}));
  }
}

TEST_F(TfModel, TakesNoOtherStepThanTheCheckpointFileNames) {
  write("m-1.meta", meta_graph());
  write_bundle("m-1", 1);
  write("checkpoint", "model_checkpoint_path: 'm-2'");
  EXPECT_TRUE(read_fails_with("", {"names 'm-2'", "give one of", "m-1"}));
  EXPECT_TRUE(read_fails_with("checkpoint", {"names 'm-2'"}));
  EXPECT_EQ(weight("m-1"), raw({1.F}));
}

TEST_F(TfModel, SaysWhatAMistakenFileIs) {
  const std::map<std::string, std::string> mistakes = {
      {"", "empty"},
      {"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"},
      {"\n\n<!DOCTYPE html>", "HTML"},
      {"PK\3\4", "zip"},
      {"\x89HDF\r\n\x1a\n", "HDF5"},
      {"\xff\xfen\0"s, "UTF-8"},
      {"plain words", "no TensorFlow graph"},
      {"\1\2\3", "no TensorFlow graph"},
      {"versions { producer: 1 }", "no nodes"},
      {small_graph() + small_graph().substr(0, 5), "cut short"},
  };
  for (const auto& [content, phrase] : mistakes) {
    EXPECT_TRUE(read_fails_with("model.pb", {write("model.pb", content), phrase}));
  }
  EXPECT_TRUE(read_fails_with("absent", {path("absent"), "No such file"}));
  EXPECT_TRUE(read_fails_with("", {"neither", path("model.pb")}));
}

}  // namespace
}  // namespace tensorferry::tf::test
