#include "formats/mlir/parser/ops.h"

#include <ranges>

#include "formats/mlir/parser/short_forms.h"
#include "support/text.h"

namespace tensorferry::mlir {
namespace {

/// The argument of a region, ahead of that region.
struct Parameter {
  std::string_view name;
  const StoredType* type = nullptr;
  const Attribute* attributes = nullptr;
  Location location;
};
using Parameters = std::vector<Parameter>;

class OpParser {
 public:
  explicit OpParser(Assembler& assembler)
      : assembler_(assembler), terms_(assembler), in_(start_of(assembler.content().view())) {}

  StoredRegion parse() {
    StoredRegion top;
    scopes_.emplace_back();
    // The resources that may end the file are for constants that we refuse.
    while (in_.peek() != '\0' && !in_.is_at("{-#")) {
      if (in_.peek() == '#' || in_.peek() == '!') {
        in_.skip_line();
      } else {
        top.ops.push_back(op());
      }
    }
    return top;
  }

 private:
  static Scanner start_of(std::string_view text) {
    return {text, text.size() - without_byte_order_mark(text).size()};
  }

  // Values.

  ValueId operand() {
    const std::string_view name = in_.name_after('%');
    const int64_t index = in_.accept("#") ? in_.integer() : 0;
    for (const auto& scope : std::views::reverse(scopes_)) {
      const auto found = scope.find(name);
      if (found == scope.end()) continue;
      if (0 <= index && index < std::ssize(found->second)) return found->second[index];
      break;
    }
    in_.fail(fmt::format("%{} is not defined", name));
  }

  void define(std::string_view name, ValueIds values) {
    if (!scopes_.back().emplace(name, std::move(values)).second) {
      in_.fail(fmt::format("%{} is defined twice", name));
    }
  }

  const Attribute* optional_dictionary() {
    return in_.peek() == '{' ? terms_.attribute(in_) : assembler_.attribute(Attributes());
  }

  /// `(%x: T {attributes} loc(...), ...)`. A function that is only declared has no names.
  Parameters parameters() {
    Parameters all;
    in_.expect("(");
    in_.items_until(")", [&] {
      const std::string_view name = in_.peek() == '%' ? in_.name_after('%') : "";
      if (!name.empty()) in_.expect(":");
      all.push_back({name, terms_.type(in_), optional_dictionary(), terms_.location(in_)});
    });
    return all;
  }

  /// Without `arguments`, it may declare its own behind a label.
  StoredRegion region(Parameters arguments = {}) {
    const Nesting nesting = assembler_.nest();
    in_.expect("{");
    if (in_.peek() == '^') {
      in_.name_after('^');
      if (in_.peek() == '(') arguments = parameters();
      in_.expect(":");
    }
    StoredRegion parsed;
    scopes_.emplace_back();
    for (const Parameter& argument : arguments) {
      define(argument.name, {parsed.arguments.emplace_back(assembler_.value(argument.type))});
      parsed.argument_names.push_back(argument.location.name);
    }
    while (!in_.accept("}")) parsed.ops.push_back(op());
    scopes_.pop_back();
    Assembler::end_region(parsed);
    return parsed;
  }

  // Ops. Each form gives the types of the results, perhaps behind others.

  StoredOp op() {
    std::vector<std::pair<std::string_view, int64_t>> names;
    if (in_.peek() == '%') {
      in_.items_until("=", [&] {
        const std::string_view name = in_.name_after('%');
        names.emplace_back(name, in_.accept(":") ? in_.integer() : 1);
      });
    }
    StoredOp parsed;
    const StoredTypes types = in_.peek() == '"' ? generic_form(parsed) : own_form(parsed);
    parsed.location = terms_.location(in_);

    auto first = types.end();
    for (const auto& [name, count] : names) {
      if (count < 1 || count > first - types.begin()) in_.fail("a result has no type");
      first -= count;
    }
    for (const auto& [name, count] : names) {
      for (int64_t i = 0; i < count; ++i) parsed.results.push_back(assembler_.value(*first++));
      define(name, {parsed.results.end() - count, parsed.results.end()});
    }
    return parsed;
  }

  StoredTypes generic_form(StoredOp& op) {
    op.name = in_.raw_string();
    in_.expect("(");
    in_.items_until(")", [&] { op.operands.push_back(operand()); });
    if (in_.accept("<")) {
      terms_.dictionary(in_, op.attributes);
      in_.expect(">");
    }
    if (in_.accept("(")) in_.items_until(")", [&] { op.regions.push_back(region()); });
    if (in_.peek() == '{') terms_.dictionary(in_, op.attributes);
    return signature();
  }

  StoredTypes own_form(StoredOp& op) {
    op.name = in_.word();
    if (op.name == "call") op.name = "func.call";
    if (op.name == "return") op.name = "func.return";
    if (op.name == "module" || op.name == "builtin.module") return module(op);
    if (op.name == "func.func") return function(op);
    if (op.name == "stablehlo.constant" || op.name == "chlo.constant") return constant(op);
    if (op.name == "stablehlo.while") return loop(op);
    if (op.name == "stablehlo.reduce") return reduction(op);
    if (op.name != "sdy.mesh") return short_form(op);
    in_.skip_line();
    return {};
  }

  /// `: (T, U) -> V`, `: T, U -> V` or `: T, U`.
  StoredTypes signature() {
    in_.expect(":");
    StoredTypes types = terms_.types(in_);
    while (in_.accept(",")) types.push_back(terms_.type(in_));
    return in_.accept("->") ? terms_.types(in_) : types;
  }

  void optional_attributes(StoredOp& op) {
    if (in_.accept_word("attributes")) terms_.dictionary(in_, op.attributes);
  }

  /// Operands and settings, in whatever order and parentheses the op has them.
  StoredTypes short_form(StoredOp& op) {
    while (in_.peek() != ':') {
      if (op.operands.empty() && (in_.peek() == '}' || in_.peek_word() == "loc")) return {};
      if (is_at_parameters()) {
        op.regions.push_back(region(parameters()));
      } else if (in_.is_at("({")) {
        in_.expect("(");
        in_.items_until(")", [&] { op.regions.push_back(region()); });
      } else if (in_.accept(",") || in_.accept("(") || in_.accept(")")) {
        continue;
      } else if (in_.peek() == '%') {
        op.operands.push_back(operand());
      } else if (op.name.starts_with("sdy.")) {
        skip_sharding();
      } else if (in_.peek() == '{') {
        terms_.dictionary(in_, op.attributes);
      } else {
        parse_setting(in_, terms_, assembler_, op);
      }
    }
    return signature();
  }

  bool is_at_parameters() {
    Scanner ahead = in_;
    return ahead.accept("(") && ahead.peek() == '%' && !ahead.name_after('%').empty() &&
           ahead.peek() == ':';
  }

  void skip_sharding() {
    if (in_.peek_word().empty()) {
      in_.skip_brackets();
    } else {
      in_.word();
    }
  }

  StoredTypes module(StoredOp& op) {
    op.name = "builtin.module";
    if (in_.peek() == '@') in_.symbol();
    optional_attributes(op);
    op.regions.push_back(region());
    return {};
  }

  StoredTypes function(StoredOp& op) {
    if (in_.peek() != '@') {
      op.attributes["sym_visibility"] = assembler_.attribute(std::string(in_.word()));
    }
    op.attributes["sym_name"] = assembler_.attribute(in_.symbol());
    const Parameters arguments = parameters();
    Parameters results;
    if (in_.accept("->")) {
      if (in_.peek() == '(') {
        results = parameters();
      } else {
        terms_.type(in_);
      }
    }
    op.attributes["arg_attrs"] = attributes_of(arguments);
    op.attributes["res_attrs"] = attributes_of(results);
    optional_attributes(op);
    if (in_.peek() == '{') op.regions.push_back(region(arguments));
    return {};
  }

  const Attribute* attributes_of(const Parameters& parameters) {
    AttributeList all;
    for (const Parameter& parameter : parameters) all.push_back(parameter.attributes);
    return assembler_.attribute(std::move(all));
  }

  /// `{attributes} dense<...> : T`, or the generic form without its quotes.
  StoredTypes constant(StoredOp& op) {
    if (in_.accept("()")) {
      const bool has_properties = in_.accept("<");
      terms_.dictionary(in_, op.attributes);
      if (has_properties) in_.expect(">");
      return signature();
    }
    if (in_.peek() == '{') terms_.dictionary(in_, op.attributes);
    Scanner ahead = in_;
    op.attributes["value"] = terms_.attribute(in_);
    ahead.word();
    ahead.skip_brackets();
    ahead.expect(":");
    return {terms_.type(ahead)};
  }

  /// `(%i = %start, ...) : T, ... cond {...} do {...}`.
  StoredTypes loop(StoredOp& op) {
    Parameters variables;
    in_.expect("(");
    in_.items_until(")", [&] {
      variables.push_back({in_.name_after('%')});
      in_.expect("=");
      op.operands.push_back(operand());
    });
    StoredTypes types = variables.empty() ? StoredTypes() : signature();
    if (types.size() != variables.size()) in_.fail("a loop has not one type for each variable");
    for (size_t i = 0; i < types.size(); ++i) variables[i].type = types[i];
    optional_attributes(op);
    for (const std::string_view keyword : {"cond", "do"}) {
      in_.expect(keyword);
      op.regions.push_back(region(variables));
    }
    return types;
  }

  /// `(%x init: %a), ... across dimensions = [...] : T`, with `applies OP` or a `reducer`.
  StoredTypes reduction(StoredOp& op) {
    ValueIds initial;
    do {
      in_.expect("(");
      op.operands.push_back(operand());
      in_.expect("init:");
      initial.push_back(operand());
      in_.expect(")");
    } while (in_.accept(","));
    op.operands.insert(op.operands.end(), initial.begin(), initial.end());
    const std::string_view applied = in_.accept_word("applies") ? in_.word() : "";
    in_.expect("across");
    parse_setting(in_, terms_, assembler_, op);
    if (in_.peek() == '{') terms_.dictionary(in_, op.attributes);
    StoredTypes types = signature();
    if (types.empty()) in_.fail("a reduction has no result");
    op.regions.push_back(applied.empty() ? reducer() : region_of_one_op(applied, types.front()));
    return types;
  }

  /// Its arguments come in pairs, where the region has first the one of each and then the other.
  StoredRegion reducer() {
    in_.expect("reducer");
    Parameters arguments;
    Parameters seconds;
    while (in_.peek() == '(') {
      const Parameters pair = parameters();
      if (pair.size() != 2) in_.fail("a reducer takes its arguments in pairs");
      arguments.push_back(pair.front());
      seconds.push_back(pair.back());
    }
    arguments.insert(arguments.end(), seconds.begin(), seconds.end());
    return region(arguments);
  }

  StoredRegion region_of_one_op(std::string_view name, const StoredType* like) {
    const StoredType* type = assembler_.type({.kind = StoredType::Kind::kTensor,
                                              .element = like->element,
                                              .shape = Ints(),
                                              .quantization = like->quantization});
    StoredRegion made{.arguments = {assembler_.value(type), assembler_.value(type)},
                      .argument_names = {"", ""},
                      .results = {assembler_.value(type)}};
    made.ops.push_back({.name = name, .operands = made.arguments, .results = made.results});
    return made;
  }

  Assembler& assembler_;
  TermParser terms_;
  Scanner in_;
  std::vector<std::unordered_map<std::string_view, ValueIds>> scopes_;
};

}  // namespace

StoredRegion parse_text(Assembler& assembler) { return OpParser(assembler).parse(); }

}  // namespace tensorferry::mlir
