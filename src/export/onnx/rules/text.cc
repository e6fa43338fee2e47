#include "ir/families/text.h"

#include "export/onnx/rules.h"
#include "export/onnx/text.h"

namespace tensorferry::onnx {
namespace {

Name strings_constant(Emitter& e, const std::string& word) {
  return e.constant(Tensor::of_strings({1}, {word}));
}

/// Runs a kernel that takes only vectors.
Names on_vector(Emitter& e, const Node& node, const std::function<Name(const Name&)>& kernel) {
  const Value x = node.input(0);
  if (x.rank() == 1) return {kernel(e.name(x))};
  const Name result = kernel(e.node("Reshape", {e.name(x), e.vector({-1})}));
  return {e.node("Reshape", {result, e.node("Shape", {e.name(x)})}, {{"allowzero", 1}})};
}

bool has_string_ops(const Node& /*node*/, DType /*dtype*/, int opset) {
  return opset >= kOpsetForText;
}

Names emit_string_split(Emitter& e, const Node& node) {
  const auto& attrs = node.as<StringSplitAttrs>();
  Attributes attributes{{"delimiter", attrs.delimiter}};
  if (attrs.most_cuts) attributes.push_back({"maxsplit", *attrs.most_cuts});
  return e.node_with_outputs(2, "StringSplit", e.names(node.inputs), attributes);
}

Names emit_regex_match(Emitter& e, const Node& node) {
  return {
      e.node("RegexFullMatch", e.names(node.inputs), {{"pattern", node.as<RegexAttrs>().pattern}})};
}

/// The locale "C" has only ASCII letters, and every system has it. StringNormalizer never gives an
/// empty tensor, so one more string goes through it.
Names emit_change_case(Emitter& e, const Node& node) {
  const std::string action = node.as<CaseAttrs>().upper ? "UPPER" : "LOWER";
  return on_vector(e, node, [&](const Name& x) {
    const Name longer = e.node("Concat", {x, strings_constant(e, "-")}, {{"axis", 0}});
    const Name changed = e.node(
        "StringNormalizer", {longer},
        {{"case_change_action", action}, {"is_case_sensitive", 1}, {"locale", std::string("C")}});
    return e.node("Slice", {changed, e.vector({0}), e.vector({-1})});
  });
}

Names emit_string_rank(Emitter& e, const Node& node) {
  return {e.node_with_outputs(3, "Unique", e.names(node.inputs), {{"sorted", 1}}).back()};
}

Names emit_as_cast(Emitter& e, const Node& node) {
  return {e.cast(e.name(node.input(0)), node.type().dtype)};
}

/// The extension would end a string at a zero byte, so that makes an index go out of range.
Names emit_regex_replace(Emitter& e, const Node& node) {
  const auto& attrs = node.as<RegexAttrs>();
  return on_vector(e, node, [&](const Name& x) {
    const Name has_zero =
        e.node("RegexFullMatch", {x}, {{"pattern", std::string(R"(\C*\x00\C*)")}});
    const Name nothing = e.named_node("text must hold no zero byte", "Gather",
                                      {strings_constant(e, ""), e.cast(has_zero, DType::kI64)});
    const Names inputs{e.node("StringConcat", {x, nothing}), strings_constant(e, attrs.pattern),
                       strings_constant(e, attrs.rewrite.value())};
    return e
        .node_with_outputs(1, "StringRegexReplace", inputs,
                           {{"global_replace", attrs.only_first ? 0 : 1}}, kExtensionsDomain)
        .front();
  });
}

Names emit_split_bytes(Emitter& e, const Node& node) {
  const Names inputs{e.name(node.input(0)), strings_constant(e, ""),
                     e.constant(Tensor::of_ints(DType::kBool, {1}, {0}))};
  return e.node_with_outputs(3, "StringSplit", inputs, {}, kExtensionsDomain);
}

}  // namespace

void add_text_rules(Rules& rules) {
  rules[Op::kStringConcat] = {"StringConcat"};
  rules[Op::kStringSplit] = {"StringSplit", emit_string_split};
  rules[Op::kRegexMatch] = {"RegexFullMatch", emit_regex_match};
  rules[Op::kChangeCase] = {"StringNormalizer", emit_change_case, has_string_ops};
  rules[Op::kStringRank] = {"Unique", emit_string_rank};
  rules[Op::kFormatInteger] = rules[Op::kParseNumber] = {"Cast", emit_as_cast};
  // The import has refused these two, unless the user allows extensions.
  rules[Op::kRegexReplace] = {.emit = emit_regex_replace, .supports = has_string_ops};
  rules[Op::kSplitBytes] = {.emit = emit_split_bytes};
}

}  // namespace tensorferry::onnx
