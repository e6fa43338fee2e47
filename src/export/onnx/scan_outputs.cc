#include "export/onnx/scan_outputs.h"

#include "export/onnx/loop_body.h"
#include "ir/axes.h"
#include "ir/builder.h"

namespace tensorferry::onnx {
namespace {

Dims row_shape(Value rows) { return part(rows.shape(), 1, rows.rank()); }

/// The same integer, before it was reshaped or changed its width.
Value source_of(Value index) {
  while ((index.is(Op::kReshape) || index.is(Op::kCast)) && is_index(index.input(0).dtype())) {
    index = index.input(0);
  }
  return index;
}

class Finder {
 public:
  Finder(const Node& loop, const UseCounts& uses)
      : loop_(loop), body_(loop.regions[0]), turn_(loop), uses_(uses) {}

  [[nodiscard]] std::optional<ScanOutput> match(int64_t variable) const {
    const Value rows = body_.params[variable];
    const Value next = body_.results[variable + 1];
    if (rows.rank() == 0 || row_shape(rows) != row_shape(loop_.input(variable + 1))) return {};
    // ONNX Runtime joins scan outputs byte by byte, which strings do not survive.
    if (rows.dtype() == DType::kString) return {};
    ScanOutput scan{.variable = variable, .replaced = {next.node}};
    if (appends_row(next)) {
      scan.row = next.input(1);
    } else if (writes_new_row(next)) {
      scan.index = next.input(1);
      scan.row = next.input(2);
    } else {
      return {};
    }
    Value before = next.input(0);
    if (scan.index && grows_to_hold(before, scan.index) && uses_.get(before) == 1) {
      scan.filler = before.input(1);
      scan.replaced.push_back(before.node);
      before = before.input(0);
    }
    if (before != rows || uses_.get(rows) != 1 || uses_.get(next) != 1) return {};
    const bool grows = rows.dim(0) != loop_.input(variable + 1).dim(0);
    if (grows && is_mentioned(rows.dim(0), scan)) return {};
    return scan;
  }

 private:
  static bool appends_row(Value next) {
    return next.is(Op::kConcat) && next.as<AxisAttrs>().axis == 0 &&
           next.node->inputs.size() == 2 && next.input(1).dim(0) == 1;
  }

  [[nodiscard]] bool writes_new_row(Value next) const {
    return next.is(Op::kScatterNd) && next.as<ScatterAttrs>().combine == Combine::kReplace &&
           next.input(1).shape() == Dims{1} && never_repeats(next.input(1));
  }

  /// Whether it is a counter, give or take something that the loop does not change.
  [[nodiscard]] bool never_repeats(Value index) const {
    const auto is_offset = [](Value x) { return x.is(Op::kAdd) || x.is(Op::kSub); };
    for (index = source_of(index); is_offset(index);) {
      const size_t varying = turn_.is_invariant(index.input(0)) ? 1 : 0;
      if (!turn_.is_invariant(index.input(1 - varying))) return false;
      index = source_of(index.input(varying));
    }
    const auto variable = turn_.variable(index);
    return variable && turn_.step(*variable) != 0;
  }

  /// Whether `padded` is its operand, made just long enough to have a row at `index`.
  [[nodiscard]] bool grows_to_hold(Value padded, Value index) const {
    if (!padded.is(Op::kPad) || !padded.input(1).constant()) return false;
    const Value rows = padded.input(0);
    if (padded.as<PadAttrs>().low.front() != 0 || row_shape(padded) != row_shape(rows))
      return false;
    return std::ranges::any_of(body_.nodes, [&](const Node* node) {
      return node->op == Op::kBind && source_of(node->input(0)) == source_of(index) &&
             padded.dim(0) == max(rows.dim(0), node->as<BindAttrs>().symbols.front() + 1);
    });
  }

  /// Whether the rest of the body needs the length of the rows so far.
  [[nodiscard]] bool is_mentioned(Dim length, const ScanOutput& scan) const {
    bool found = false;
    for_each_node(body_, [&](const Node& node) {
      if (std::ranges::count(scan.replaced, &node) > 0) return;
      Dims sizes = node.attrs.symbolic_dims();
      for (const Type& type : node.types) sizes = chain(sizes, type.shape);
      for (const Dim size : sizes)
        found |= std::ranges::count(size.symbols(), length.as_atom()) > 0;
    });
    return found;
  }

  const Node& loop_;
  const Region& body_;
  LoopBody turn_;
  const UseCounts& uses_;
};

}  // namespace

std::vector<ScanOutput> find_scan_outputs(const Node& loop, const UseCounts& uses) {
  const Finder finder(loop, uses);
  std::vector<ScanOutput> scans;
  for (int64_t variable = 0; variable < std::ssize(loop.types); ++variable) {
    if (auto scan = finder.match(variable)) scans.push_back(std::move(*scan));
  }
  return scans;
}

}  // namespace tensorferry::onnx
