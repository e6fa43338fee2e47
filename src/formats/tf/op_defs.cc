#include "formats/tf/op_defs.h"

#include <fmt/core.h>

#include <algorithm>

#include "support/text.h"

namespace tensorferry::tf {
namespace {

/// A file may claim any length for a list.
constexpr int64_t kLongestList = 1 << 16;

/// Arguments are spelt "name:&type_attr=dtype*list_attr", without the parts that they lack.
/// The ampersand marks a reference.
struct Row {
  std::string_view op;
  std::string_view inputs;
  std::string_view outputs;
  bool is_stateful = false;
};

constexpr Row kRows[] = {
#include "formats/tf/op_defs.inc"
};

/// Takes what follows `mark` off the end of `text`.
std::string_view cut_behind(std::string_view& text, char mark) {
  const size_t at = text.find(mark);
  if (at == std::string_view::npos) return {};
  const std::string_view tail = text.substr(at + 1);
  text = text.substr(0, at);
  return tail;
}

std::vector<ArgDef> parse_args(std::string_view spelling) {
  std::vector<ArgDef> args;
  if (spelling.empty()) return args;
  for (std::string_view text : split(spelling, ' ')) {
    ArgDef& arg = args.emplace_back();
    arg.list_attr = cut_behind(text, '*');
    arg.dtype = static_cast<DataType>(parse_integer(cut_behind(text, '=')).value_or(0));
    const bool is_named = text.find(':') != std::string_view::npos;
    arg.type_attr = is_named ? cut_behind(text, ':') : text;
    if (is_named) arg.name = text;
    arg.is_reference = arg.type_attr.starts_with('&');
    if (arg.is_reference) arg.type_attr.remove_prefix(1);
  }
  return args;
}

std::vector<DataType> types_of(const NodeDef& node, const ArgDef& arg) {
  const AttrValue* type = node.find(arg.type_attr);
  const DataType dtype = type != nullptr && !type->types.empty() ? type->types.front() : arg.dtype;
  if (arg.list_attr.empty()) return {dtype};
  const AttrValue* list = node.find(arg.list_attr);
  if (list == nullptr) return {};
  if (list->ints.empty()) return list->types;
  return std::vector(std::clamp<int64_t>(list->ints.front(), 0, kLongestList), dtype);
}

/// The argument that has the tensor at `position`, or null, and the tensor's place in it.
std::pair<const ArgDef*, int64_t> locate(const NodeDef& node, const std::vector<ArgDef>& args,
                                         int64_t position) {
  for (const ArgDef& arg : args) {
    const int64_t count = std::ssize(types_of(node, arg));
    if (0 <= position && position < count) return {&arg, position};
    position -= count;
  }
  return {nullptr, 0};
}

}  // namespace

const OpDef* find_op_def(std::string_view op) {
  static const auto defs = [] {
    std::map<std::string_view, OpDef> parsed;
    for (const Row& row : kRows) {
      parsed[row.op] = {parse_args(row.inputs), parse_args(row.outputs), row.is_stateful};
    }
    return parsed;
  }();
  const auto found = defs.find(op);
  return found == defs.end() ? nullptr : &found->second;
}

std::vector<DataType> types_of(const NodeDef& node, const std::vector<ArgDef>& args) {
  std::vector<DataType> all;
  for (const ArgDef& arg : args) {
    const std::vector<DataType> types = types_of(node, arg);
    all.insert(all.end(), types.begin(), types.end());
  }
  return all;
}

bool is_reference(const NodeDef& node, const std::vector<ArgDef>& args, int64_t position) {
  const ArgDef* arg = locate(node, args, position).first;
  return arg != nullptr && arg->is_reference;
}

std::string edge_in_function(const NodeDef& node, int64_t position) {
  const OpDef* def = find_op_def(node.op);
  if (def == nullptr) return {};
  const auto [arg, place] = locate(node, def->outputs, position);
  return arg != nullptr ? fmt::format("{}:{}:{}", node.name, arg->name, place) : "";
}

int64_t first_result_of(const NodeDef& node, std::string_view output) {
  const OpDef* def = find_op_def(node.op);
  if (def == nullptr) return -1;
  int64_t position = 0;
  for (const ArgDef& arg : def->outputs) {
    if (arg.name == output) return position;
    position += std::ssize(types_of(node, arg));
  }
  return -1;
}

}  // namespace tensorferry::tf
