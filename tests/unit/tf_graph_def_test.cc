#include "formats/tf/graph_def.h"
#include "tf_files.h"

namespace tensorferry::tf::test {
namespace {

using enum DataType;

std::string graph_with_attr(const std::string& value) {
  return field(1, node("n", "Op") + entry(5, "a", value));
}

AttrValue attr(const std::string& value) {
  return parse_graph_def(Bytes(graph_with_attr(value))).nodes.at(0).attrs.at("a");
}

TensorData tensor(DataType dtype, const Sizes& sizes, const std::string& values) {
  return attr(field(8, typed(dtype, sizes) + values)).tensors.at(0);
}

std::string pair_of(DataType dtype, const std::string& values) {
  return std::string(tensor(dtype, {2}, values).bytes.view());
}

TEST(TfGraphDef, ReadsNodesAndSkipsUnknownFields) {
  const GraphDef graph = parse_graph_def(Bytes(
      field(1, node("sum", "Add", {"a:1", "^b"}) + fixed(90, 1.0)) + field(4, integer(1, 27))));
  EXPECT_EQ(graph.nodes.at(0).op, "Add");
  EXPECT_EQ(graph.nodes.at(0).inputs, (Names{"a:1", "^b"}));
  EXPECT_EQ(graph.producer_version, 27);
}

TEST(TfGraphDef, ReadsListsPackedOrNot) {
  EXPECT_EQ(attr(field(1, field(3, varint(1) + varint(-2)) + integer(3, 3))).ints,
            (Sizes{1, -2, 3}));
  EXPECT_EQ(attr(field(1, fixed(4, 1.F) + field(4, raw({2.F, 3.F})))).floats,
            (std::vector{1.F, 2.F, 3.F}));
  EXPECT_EQ(attr(field(1, field(6, varint(1) + varint(109)))).types, (std::vector{kFloat, kInt64}));
}

TEST(TfGraphDef, ReadsFunctionNamesButNotPlaceholders) {
  EXPECT_EQ(attr(field(10, field(1, "f"))).strings, Names{"f"});
  EXPECT_EQ(attr(field(1, field(9, field(1, "f")))).strings, Names{"f"});
  EXPECT_EQ(attr(field(9, "T")).strings, Names{});
}

TEST(TfGraphDef, TellsScalarsFromUnknownRanks) {
  EXPECT_EQ(attr(field(7, "")).shapes.at(0), Sizes{});
  EXPECT_EQ(attr(field(7, integer(3, 1))).shapes.at(0), std::nullopt);
  EXPECT_EQ(attr(field(7, shape({-1, 0, -7}))).shapes.at(0), (Sizes{-1, 0, -1}));
}

TEST(TfGraphDef, ReadsListedValuesOfEveryWidth) {
  EXPECT_EQ(pair_of(kFloat, fixed(5, 1.F) + fixed(5, 2.F)), raw({1.F, 2.F}));
  EXPECT_EQ(pair_of(kDouble, field(6, raw({1.0, 2.0}))), raw({1.0, 2.0}));
  EXPECT_EQ(pair_of(kInt8, integer(7, -1) + integer(7, 2)), raw<int8_t>({-1, 2}));
  EXPECT_EQ(pair_of(kInt64, integer(10, -5)), raw<int64_t>({-5}));
  EXPECT_EQ(pair_of(kBool, integer(11, 256) + integer(11, 0)), raw({true, false}));
  EXPECT_EQ(pair_of(kHalf, integer(13, 0x3c00)), raw<uint16_t>({0x3c00}));
  EXPECT_EQ(pair_of(kBfloat16, integer(7, 0x3f80)), raw<uint16_t>({0x3f80}));
  EXPECT_EQ(pair_of(kUint32, integer(16, 0xffffffff)), raw({~0U}));
  EXPECT_EQ(pair_of(kUint64, integer(17, -1)), raw({~uint64_t{0}}));
  EXPECT_EQ(pair_of(kComplex64, fixed(9, 1.F) + fixed(9, 2.F)), raw({1.F, 2.F}));
  EXPECT_EQ(pair_of(kComplex128, field(12, raw({1.0, 2.0}))), raw({1.0, 2.0}));
  EXPECT_EQ(pair_of(kFloat, field(5, raw({1.F, 2.F, 3.F}))), raw({1.F, 2.F}));
  EXPECT_EQ(pair_of(kFloat, ""), "");
}

TEST(TfGraphDef, ReadsStringsListedOrRaw) {
  EXPECT_EQ(tensor(kString, {2}, field(8, "ab") + field(8, "c")).strings, (Names{"ab", "c"}));
  EXPECT_EQ(tensor(kString, {2}, field(4, "\2\1xyz")).strings, (Names{"xy", "z"}));
}

TEST(TfGraphDef, KeepsTensorContentInPlace) {
  const Bytes file(graph_with_attr(field(8, typed(kInt32, {1}) + field(4, "abcd"))));
  EXPECT_EQ(parse_graph_def(file).nodes.at(0).find("a")->tensors.at(0).bytes.data(),
            file.data() + file.size() - 4);
}

TEST(TfGraphDef, RejectsImpossibleTensors) {
  EXPECT_TRUE(fails_with([] { pair_of(kFloat, field(4, "abc")); }, {"node 'n'", "3 bytes"}));
  EXPECT_TRUE(fails_with([] { pair_of(kComplex64, fixed(9, 1.F)); }, {"imaginary"}));
  EXPECT_TRUE(fails_with([] { pair_of(kFloat, integer(5, 1)); }, {"wrong type"}));
  EXPECT_TRUE(fails_with([] { tensor(kFloat, {-1}, ""); }, {"negative"}));
  EXPECT_TRUE(fails_with([] { tensor(kFloat, {1LL << 40, 0, 1LL << 40}, ""); }, {"large"}));
  EXPECT_TRUE(fails_with([] { tensor(kString, {1LL << 40}, field(4, "\1a")); }, {"cut short"}));
}

TEST(TfGraphDef, ParsesFunctionsWhenAskedFor) {
  const std::string header =
      field(1, "f") + field(2, field(1, "x")) + field(3, field(1, "z")) + field(3, field(1, "a"));
  const std::string sound = field(1, header) + field(3, node("n", "Neg", {"x"})) +
                            entry(4, "a", "x") + entry(4, "z", "n:y:0") + entry(6, "run", "n");
  const std::string broken = field(1, field(1, "g")) + field(3, "\x0a\x7f");
  const GraphDef graph = parse_graph_def(Bytes(field(2, field(1, sound) + field(1, broken))));
  const FunctionDef* function = graph.library.find("f");
  ASSERT_NE(function, nullptr);
  EXPECT_EQ(function->arguments, Names{"x"});
  EXPECT_EQ(function->results, (Names{"n:y:0", "x"}));
  EXPECT_EQ(function->control_results, Names{"n"});
  EXPECT_EQ(graph.library.find("f"), function);
  EXPECT_EQ(graph.library.find("h"), nullptr);
  EXPECT_TRUE(fails_with([&] { return graph.library.find("g"); }, {"function 'g'", "cut short"}));
}

TEST(TfGraphDef, RejectsEveryTruncationOfANode) {
  const std::string whole = graph_with_attr(field(8, typed(kInt32, {1}) + field(4, "abcd")));
  for (size_t size = 1; size < whole.size(); ++size) {
    EXPECT_THROW(parse_graph_def(Bytes(whole.substr(0, size))), FileError);
  }
}

}  // namespace
}  // namespace tensorferry::tf::test
