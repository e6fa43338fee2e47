#include "formats/mlir/parser/short_forms.h"

#include "support/text.h"

namespace tensorferry::mlir {
namespace {

/// The attribute that a keyword stands for, in the ops whose name ends so. Any other keyword is an
/// attribute's own name.
struct Keyword {
  std::string_view op;
  std::string_view word;
  std::string_view attribute;
};

constexpr Keyword kKeywords[] = {
    {"broadcast_in_dim", "dims", "broadcast_dimensions"},
    {"broadcast", "sizes", "broadcast_sizes"},
    {"concatenate", "dim", "dimension"},
    {"convolution", "stride", "window_strides"},
    {"convolution", "pad", "padding"},
    {"convolution", "lhs_dilate", "lhs_dilation"},
    {"convolution", "rhs_dilate", "rhs_dilation"},
    {"convolution", "reverse", "window_reversal"},
    {"dimension_size", "dim", "dimension"},
    {"", "precision", "precision_config"},
    {"dynamic_slice", "sizes", "slice_sizes"},
    {"einsum", "config", "einsum_config"},
    {"fft", "type", "fft_type"},
    {"fft", "length", "fft_length"},
    {"iota", "dim", "iota_dimension"},
    {"pad", "low", "edge_padding_low"},
    {"pad", "high", "edge_padding_high"},
    {"pad", "interior", "interior_padding"},
    {"reverse", "dims", "dimensions"},
    {"rng", "distribution", "rng_distribution"},
    {"rng_bit_generator", "algorithm", "rng_algorithm"},
    {"transpose", "dims", "permutation"},
};

std::string attribute_for(std::string_view op, std::string_view word) {
  for (const Keyword& keyword : kKeywords) {
    if (keyword.word == word && op.ends_with(keyword.op)) return std::string(keyword.attribute);
  }
  return std::string(word);
}

class SettingParser {
 public:
  SettingParser(Scanner& in, TermParser& terms, Assembler& assembler, StoredOp& op)
      : in_(in), terms_(terms), assembler_(assembler), op_(op) {}

  void parse() {
    if (in_.peek() == '@') {
      const bool is_custom = op_.name == "stablehlo.custom_call";
      op_.attributes[is_custom ? "call_target_name" : "callee"] = terms_.attribute(in_);
    } else if (in_.peek() == '"') {
      op_.attributes["name"] = terms_.attribute(in_);
    } else if (op_.name == "stablehlo.slice") {
      slice_ranges();
    } else if (in_.accept("[")) {
      set("index", in_.integer());
      in_.expect("]");
    } else if (Scanner ahead = in_; !ahead.word().empty() && ahead.peek() == '=') {
      keyword();
    } else {
      const bool has_direction = op_.attributes.contains("comparison_direction");
      set(has_direction ? "compare_type" : "comparison_direction", std::string(in_.word()));
    }
  }

 private:
  template <typename Content>
  void set(const std::string& name, Content content) {
    op_.attributes[name] = assembler_.attribute(std::move(content));
  }

  void keyword() {
    const Nesting nesting = assembler_.nest();
    const std::string_view word = in_.word();
    in_.expect("=");
    if (word == "dim_numbers") {
      terms_.convolution_layout(in_, op_.attributes);
    } else if (word == "window") {
      in_.expect("{");
      in_.items_until("}", [&] { keyword(); });
    } else if (word == "pad") {
      padding();
    } else if (word == "batching_dims" || word == "contracting_dims") {
      const std::string_view kind = word.substr(0, word.find('_'));
      op_.attributes[fmt::format("lhs_{}_dimensions", kind)] = terms_.attribute(in_);
      in_.expect("x");
      op_.attributes[fmt::format("rhs_{}_dimensions", kind)] = terms_.attribute(in_);
    } else if (word == "format") {
      float_format();
    } else {
      terms_.named_attribute(in_, attribute_for(op_.name, word), op_.attributes);
    }
  }

  /// `[[0, 1], [2, 2]]`.
  void padding() {
    Ints amounts;
    in_.expect("[");
    in_.items_until("]", [&] {
      in_.expect("[");
      in_.items_until("]", [&] { amounts.push_back(in_.integer()); });
    });
    op_.attributes["padding"] = assembler_.integers(amounts);
  }

  /// `e5m10`.
  void float_format() {
    const std::vector<std::string_view> widths = split(in_.word().substr(1), 'm');
    const auto exponent = widths.size() == 2 ? parse_integer(widths[0]) : std::nullopt;
    const auto mantissa = widths.size() == 2 ? parse_integer(widths[1]) : std::nullopt;
    if (!exponent || !mantissa) in_.fail("a format such as e5m10 is expected");
    set("exponent_bits", *exponent);
    set("mantissa_bits", *mantissa);
  }

  /// `[0:4, 1:9:2]`.
  void slice_ranges() {
    Ints starts;
    Ints limits;
    Ints strides;
    in_.expect("[");
    in_.items_until("]", [&] {
      starts.push_back(in_.integer());
      in_.expect(":");
      limits.push_back(in_.integer());
      strides.push_back(in_.accept(":") ? in_.integer() : 1);
    });
    op_.attributes["start_indices"] = assembler_.integers(starts);
    op_.attributes["limit_indices"] = assembler_.integers(limits);
    op_.attributes["strides"] = assembler_.integers(strides);
  }

  Scanner& in_;
  TermParser& terms_;
  Assembler& assembler_;
  StoredOp& op_;
};

}  // namespace

void parse_setting(Scanner& in, TermParser& terms, Assembler& assembler, StoredOp& op) {
  SettingParser(in, terms, assembler, op).parse();
}

}  // namespace tensorferry::mlir
