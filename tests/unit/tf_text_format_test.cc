#include <limits>

#include "formats/tf/text/format.h"
#include "tf_files.h"

namespace tensorferry::tf::test {
namespace {

using namespace std::string_literals;

GraphDef parse(const std::string& text) {
  return parse_graph_def(text_to_wire("g.pbtxt", text, kind_of_text(text)));
}

AttrValue text_attr(const std::string& value) {
  return parse("node { name: 'n' op: 'Op' attr { key: 'a' value { " + value + " } } }")
      .nodes.at(0)
      .attrs.at("a");
}

TEST(TfTextFormat, AcceptsEveryFormOfField) {
  const GraphDef graph = parse(
      "\xef\xbb\xbf# A comment {\r\n"
      "node: < name: 'a', op: \"Op\"; input: ['x', 'y'] input: [] >\r\n"
      "node [{ name: 'b' op: 'Op' }, { name: 'c' op: 'Op' }] versions { producer: 9 } # The end");
  ASSERT_EQ(graph.nodes.size(), 3);
  EXPECT_EQ(graph.nodes[0].inputs, (Names{"x", "y"}));
  EXPECT_EQ(graph.producer_version, 9);
}

TEST(TfTextFormat, SkipsUnknownFields) {
  EXPECT_EQ(text_attr("new { a: '}' b: [-1e-3, X] [c.d/e.F] < g {} > } i: 4").ints, Sizes{4});
}

TEST(TfTextFormat, ResolvesEscapes) {
  EXPECT_EQ(text_attr(R"(s: "\000\3779\x41g\n\"\\" '#\'')").strings, Names{"\0\3779Ag\n\"\\#'"s});
  EXPECT_EQ(text_attr(R"(s: "\u00e9\u20ac\U0001f600\ud83d\ude00")").strings, Names{"é€😀😀"});
}

TEST(TfTextFormat, ReadsNumbers) {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  EXPECT_EQ(text_attr("list { i: [0, -0x1f, 017, -9223372036854775808] b: [true, f] }").ints,
            (Sizes{0, -31, 15, std::numeric_limits<int64_t>::min(), 1, 0}));
  EXPECT_EQ(text_attr("list { f: [1, -.5f, 25e-2, -inf, Infinity, 1e999, 1e-999] }").floats,
            (std::vector<float>{1, -.5, .25, -kInfinity, kInfinity, kInfinity, 0}));
  EXPECT_EQ(text_attr("list { type: [DT_HALF_REF, 3] }").types,
            (std::vector{DataType::kHalf, DataType::kInt32}));
}

TEST(TfTextFormat, KeepsEmptyMessages) {
  EXPECT_EQ(text_attr("list { shape {} shape { dim {} } }").shapes,
            (std::vector<PartialShape>{Sizes{}, Sizes{0}}));
}

TEST(TfTextFormat, NamesTheFileAndLineOfAMistake) {
  const std::map<std::string, std::string> mistakes = {
      {"i: 1.5", "not '1.5'"},
      {"i: 99999999999999999999", "64-bit"},
      {"f: x", "a number"},
      {"b: 2", "true or false"},
      {"type: DT_FLAOT", "DT_FLAOT"},
      {"s: 'open\n'", "closing quote"},
      {"s: '\\q'", "escape"},
      {"s 'x'", "':'"},
      {"shape: 1", "'{'"},
      {"shape {", "the file ends"},
  };
  for (const auto& mistake : mistakes) {
    EXPECT_TRUE(fails_with([&] { text_attr("\n\n" + mistake.first); },
                           {"'g.pbtxt', line 3", mistake.second}));
  }
}

TEST(TfTextFormat, BoundsNesting) {
  std::string deep;
  for (int i = 0; i < 100000; ++i) deep += "a{";
  EXPECT_TRUE(fails_with([&] { text_attr(deep); }, {"too deeply"}));
}

}  // namespace
}  // namespace tensorferry::tf::test
