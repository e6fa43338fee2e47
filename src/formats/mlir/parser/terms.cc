// Attributes, locations and aliases.
#include "formats/mlir/parser/terms.h"

#include <algorithm>
#include <array>

#include "formats/mlir/parser/literals.h"
#include "support/text.h"

namespace tensorferry::mlir {
namespace {

/// The structs whose fields VHLO has as attributes of the op.
constexpr std::array<std::string_view, 4> kSpreadStructs = {
    "#stablehlo.dot<", "#stablehlo.dot_algorithm<", "#stablehlo.gather<", "#stablehlo.scatter<"};

/// One of the three tensors of a convolution.
struct LayoutPart {
  std::string_view tensor;
  std::array<std::pair<std::string_view, std::string_view>, 2> axes_by_letter;
};

constexpr std::array<LayoutPart, 3> kLayoutParts = {{
    {"input", {{{"b", "batch"}, {"f", "feature"}}}},
    {"kernel", {{{"i", "input_feature"}, {"o", "output_feature"}}}},
    {"output", {{{"b", "batch"}, {"f", "feature"}}}},
}};

void add_layout(Scanner& in, const LayoutPart& part, Assembler& assembler, Attributes& attributes) {
  std::map<int64_t, int64_t> spatial;
  int64_t axis = 0;
  in.expect("[");
  in.items_until("]", [&] {
    const auto named = std::ranges::find_if(
        part.axes_by_letter, [&](const auto& each) { return in.accept_word(each.first); });
    if (named == part.axes_by_letter.end()) {
      spatial[in.integer()] = axis;
    } else {
      attributes[fmt::format("{}_{}_dimension", part.tensor, named->second)] =
          assembler.attribute(axis);
    }
    ++axis;
  });
  Ints axes;
  for (const auto& [number, place] : spatial) axes.push_back(place);
  attributes[fmt::format("{}_spatial_dimensions", part.tensor)] = assembler.integers(axes);
}

}  // namespace

TermParser::TermParser(Assembler& assembler) : assembler_(assembler) {
  const std::string_view text = assembler.content().view();
  for (std::string_view rest = without_byte_order_mark(text); !rest.empty();) {
    const std::string_view line = rest.substr(0, rest.find('\n'));
    rest.remove_prefix(std::min(line.size() + 1, rest.size()));
    const std::string_view start = trim(line);
    const size_t equals = start.starts_with('#') || start.starts_with('!') ? start.find('=') : 0;
    if (equals == 0 || equals == start.npos) continue;
    alias_positions_.emplace(trim(start.substr(0, equals)),
                             start.data() + equals + 1 - text.data());
  }
}

const Attribute* TermParser::attribute(Scanner& in) {
  const Nesting nesting = assembler_.nest();
  const char next = in.peek();
  if (next == '"') return assembler_.attribute(in.string());
  if (next == '@') return assembler_.attribute(in.symbol());
  if (next == '#') return dialect_attribute(in);
  if (next == '!' || next == '(') return assembler_.attribute(type(in));
  if (next == '-' || ('0' <= next && next <= '9')) return number_attribute(in);
  if (next == '{') {
    Attributes entries;
    dictionary(in, entries);
    return assembler_.attribute(std::move(entries));
  }
  if (!in.accept("[")) return keyword_attribute(in);
  AttributeList items;
  in.items_until("]", [&] { items.push_back(attribute(in)); });
  return assembler_.attribute(std::move(items));
}

const Attribute* TermParser::number_attribute(Scanner& in) {
  Scanner number = in;
  const std::string_view digits = in.number();
  // An op's own types may follow a number too, but they are no number's.
  std::optional<DType> dtype;
  if (Scanner ahead = in; ahead.accept(":") && !ahead.peek_word().empty() &&
                          ahead.peek_word() != "tensor" && ahead.peek_word() != "tuple") {
    dtype = type(ahead)->element.held;
    in = ahead;
  }
  if (dtype ? is_float(*dtype) : digits.find('.') != digits.npos) {
    return assembler_.attribute(parse_real(number, dtype.value_or(DType::kF64)));
  }
  if (digits.find('.') != digits.npos) number.fail("an integer is expected");
  return assembler_.attribute(parse_whole(number));
}

const Attribute* TermParser::keyword_attribute(Scanner& in) {
  const std::string_view word = in.peek_word();
  if (word == "true" || word == "false") return assembler_.attribute(parse_whole(in));
  if (word == "tensor" || word == "none") return assembler_.attribute(type(in));
  in.word();
  if (word == "dense") {
    Scanner elements = in;
    elements.expect("<");
    in.skip_brackets();
    in.expect(":");
    return parse_elements(elements, type(in), assembler_);
  }
  if (word == "array") {
    in.expect("<");
    const DType dtype = type(in)->element.held.value_or(DType::kI64);
    AttributeList items;
    in.accept(":");
    in.items_until(">", [&] {
      items.push_back(is_float(dtype) ? assembler_.attribute(parse_real(in, dtype))
                                      : assembler_.attribute(parse_whole(in)));
    });
    return assembler_.attribute(std::move(items));
  }
  // A bare word is the case of an enumeration, or the type of a number.
  if (in.peek() != '<' && (word != "loc" || in.peek() != '(')) {
    return assembler_.attribute(std::string(word));
  }
  in.skip_brackets();
  if ((word == "dense_resource" || word == "sparse") && in.accept(":")) type(in);
  return assembler_.attribute(Unreadable{fmt::format("a {}, not written in place", word)});
}

const Attribute* TermParser::dialect_attribute(Scanner& in) {
  const std::string_view name = in.name_after('#');
  if (name.find('.') == name.npos && in.peek() != '<') {
    return aliased(in, with_sigil(name), attribute_aliases_,
                   [&](Scanner& at) { return attribute(at); });
  }
  Scanner inside = in;
  if (in.peek() == '<') in.skip_brackets();
  // An enumeration is #stablehlo<precision HIGH>, or of late #stablehlo.precision<HIGH>.
  if ((name.starts_with("stablehlo") || name.starts_with("chlo")) && inside.accept("<")) {
    std::string_view last;
    while (!inside.peek_word().empty()) last = inside.word();
    if (inside.accept(">")) return assembler_.attribute(std::string(last));
  }
  return assembler_.attribute(Unreadable{"of an unknown kind"});
}

void TermParser::named_attribute(Scanner& in, std::string_view name, Attributes& attributes) {
  const Nesting nesting = assembler_.nest();
  const auto opens = [&](std::string_view opening) { return in.accept(opening); };
  if (in.accept("#stablehlo.conv<")) {
    if (!in.accept_word("raw")) {
      convolution_layout(in, attributes);
      in.expect(">");
      return;
    }
  } else if (!std::ranges::any_of(kSpreadStructs, opens) && !in.accept("<")) {
    attributes[std::string(name)] = attribute(in);
    return;
  }
  in.items_until(">", [&] {
    const std::string_view field = in.word();
    in.expect("=");
    named_attribute(in, field, attributes);
  });
}

void TermParser::dictionary(Scanner& in, Attributes& attributes) {
  in.expect("{");
  in.items_until("}", [&] {
    const std::string name = in.peek() == '"' ? in.string() : std::string(in.word());
    if (in.accept("=")) {
      named_attribute(in, name, attributes);
    } else {
      attributes[name] = assembler_.attribute(int64_t{1});
    }
  });
}

void TermParser::convolution_layout(Scanner& in, Attributes& attributes) {
  add_layout(in, kLayoutParts[0], assembler_, attributes);
  in.expect("x");
  add_layout(in, kLayoutParts[1], assembler_, attributes);
  in.expect("->");
  add_layout(in, kLayoutParts[2], assembler_, attributes);
}

Location TermParser::location(Scanner& in) {
  if (!in.accept_word("loc")) return {};
  Scanner inside = in;
  inside.expect("(");
  in.skip_brackets();
  return place(inside);
}

/// The outermost name, and the innermost call. What follows those is left unread.
Location TermParser::place(Scanner& in) {
  const Nesting nesting = assembler_.nest();
  if (in.peek() == '#') {
    return aliased(in, with_sigil(in.name_after('#')), location_aliases_,
                   [&](Scanner& at) { return location(at); });
  }
  if (in.accept_word("callsite")) {
    in.expect("(");
    return place(in);
  }
  if (in.accept_word("fused")) {
    if (in.peek() == '<') in.skip_brackets();
    in.expect("[");
    return place(in);
  }
  if (in.peek() != '"') return {};
  const std::string_view text = assembler_.keep(in.string());
  if (in.accept(":")) return {.file = text, .line = in.integer()};
  const Location inner = in.accept("(") ? place(in) : Location();
  return {text, inner.file, inner.line};
}

}  // namespace tensorferry::mlir
