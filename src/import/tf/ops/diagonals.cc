// Diagonals and bands of matrices. Elements are moved and never multiplied by a mask.
#include "import/tf/registry.h"
#include "ir/axes.h"
#include "ir/families/indexing.h"

namespace tensorferry::tf {
namespace {

/// Neighbouring diagonals, packed as rows of one length, the highest first.
struct Band {
  Dim lowest = 0;
  Dim highest = 0;
  /// Whether the short diagonals above the main one, and those below, are padded in front.
  bool upper_right_aligned = false;
  bool lower_right_aligned = false;

  [[nodiscard]] bool is_single() const { return lowest == highest; }
  [[nodiscard]] Dim count() const { return highest - lowest + 1; }
  [[nodiscard]] Dim length(Dim rows, Dim columns) const {
    return min(rows + min(highest, 0), columns - max(lowest, 0));
  }
};

Band band_of(const SourceNode& node, int64_t position) {
  if (position >= node.input_count()) return {};
  const Dims ends = node.dims(position);
  require(ends.size() == 1 || ends.size() == 2, "k has {} elements", ends.size());
  const std::string align = node.op().ends_with("V3") ? node.text("align", "RIGHT_LEFT") : "";
  const Band band{ends.front(), ends.back(), align.starts_with("RIGHT"), align.ends_with("RIGHT")};
  if (!band.is_single() && !never_equal(band.lowest, band.highest)) {
    throw Refusal("the rank depends on whether the two ends of k are equal",
                  "make k a constant in the model");
  }
  return band;
}

Value diagonal_length(Builder& b, Value diagonal, Dim rows, Dim columns) {
  return b.min(rows + b.min(diagonal, 0), columns - b.max(diagonal, 0));
}

/// The padding in front of each of these diagonals.
Value indent(Builder& b, const Band& band, Value diagonal, Dim rows, Dim columns) {
  const Value slack = band.length(rows, columns) - diagonal_length(b, diagonal, rows, columns);
  const auto if_aligned = [&](bool right) { return right ? slack : b.scalar(DType::kI64, 0); };
  if (band.is_single()) return if_aligned(false);
  return b.select(b.less(0, diagonal), if_aligned(band.upper_right_aligned),
                  if_aligned(band.lower_right_aligned));
}

/// [rows, columns]: the diagonal that each element is on.
Value diagonal_numbers(Builder& b, Dim rows, Dim columns) {
  return b.iota(columns) - b.unsqueeze(b.iota(rows), 1);
}

Value outside_band(Builder& b, const Band& band, Dim rows, Dim columns) {
  const Value diagonal = diagonal_numbers(b, rows, columns);
  return b.less(diagonal, band.lowest) | b.less(band.highest, diagonal);
}

Value unpack_band(Builder& b, const Band& band, Value packed, Dim rows, Dim columns,
                  const Arg& filler) {
  const Dim length = packed.dim(-1);
  const Value diagonal = diagonal_numbers(b, rows, columns);
  const Value along = b.min(b.iota(columns), b.unsqueeze(b.iota(rows), 1));
  const Value sources =
      (band.highest - diagonal) * length + indent(b, band, diagonal, rows, columns) + along;
  if (!band.is_single()) packed = b.reshape_axes(packed, -2, 2, {band.count() * length});
  return gather_or(b, packed, sources, ~outside_band(b, band, rows, columns), -1, filler);
}

Value pack_band(Builder& b, const Band& band, Value x, const Arg& filler) {
  const Dim rows = x.dim(-2);
  const Dim columns = x.dim(-1);
  const Value diagonal = band.is_single() ? b.scalar(DType::kI64, band.highest)
                                          : band.highest - b.unsqueeze(b.iota(band.count()), 1);
  const Value along =
      b.iota(max(band.length(rows, columns), 0)) - indent(b, band, diagonal, rows, columns);
  const Value sources = (along - b.min(diagonal, 0)) * columns + along + b.max(diagonal, 0);
  const Value flat = b.reshape_axes(x, -2, 2, {rows * columns});
  if (band.is_single()) return b.gather(flat, sources, -1);
  const Value valid =
      b.less_equal(0, along) & b.less(along, diagonal_length(b, diagonal, rows, columns));
  return gather_or(b, flat, sources, valid, -1, filler);
}

Value matrix_diag(Builder& b, const SourceNode& node) {
  const Value packed = node.input(0);
  const Band band = band_of(node, 1);
  const Dim length = packed.dim(-1);
  if (node.input_count() == 1) return unpack_band(b, band, packed, length, length, 0);
  // A size of -1 is the least that fits; if both are, the matrix is square.
  const Dim rows = node.dim(2, {.lower = -1});
  const Dim columns = node.dim(3, {.lower = -1});
  const Dim least_rows = length - min(band.highest, 0);
  const Dim least_columns = length + max(band.lowest, 0);
  const auto settle = [&](Dim size, Dim least, Dim other) {
    return if_less(size, 0, if_less(other, 0, max(least_rows, least_columns), least), size);
  };
  return unpack_band(b, band, packed, settle(rows, least_rows, columns),
                     settle(columns, least_columns, rows), node.input(4));
}

Value matrix_diag_part(Builder& b, const SourceNode& node) {
  return pack_band(b, band_of(node, 1), node.input(0),
                   node.input_count() > 1 ? Arg(node.input(2)) : Arg(0));
}

Value matrix_set_diag(Builder& b, const SourceNode& node) {
  const Value x = node.input(0);
  const Band band = band_of(node, 2);
  const Value diagonals = unpack_band(b, band, node.input(1), x.dim(-2), x.dim(-1), 0);
  return b.select(outside_band(b, band, x.dim(-2), x.dim(-1)), x, b.assume(diagonals, x.shape()));
}

Value matrix_band_part(Builder& b, const SourceNode& node) {
  const Value x = node.input(0);
  const auto reach = [](Dim given, Dim all) { return if_less(given, 0, all, given); };
  const Band band{-reach(node.dim(1), x.dim(-2)), reach(node.dim(2), x.dim(-1))};
  return b.select(outside_band(b, band, x.dim(-2), x.dim(-1)), 0, x);
}

Value diag(Builder& b, const SourceNode& node) {
  const Value x = node.input(0);
  return b.reshape(unpack_band(b, {}, b.flatten(x), x.size(), x.size(), 0),
                   chain(x.shape(), x.shape()));
}

Value diag_part(Builder& b, const SourceNode& node) {
  const Value x = node.input(0);
  const Dims shape = part(x.shape(), 0, x.rank() / 2);
  return b.reshape(pack_band(b, {}, b.reshape(x, Dims(2, product(shape))), 0), shape);
}

}  // namespace

void register_diagonal_ops(Registry& ops) {
  const OpTraits linear{.partwise = true};
  const OpTraits banded{.partwise = true, .limits = "a pair k must be constant"};
  ops.add("Diag", diag, linear);
  ops.add("DiagPart", diag_part, linear);
  ops.add("MatrixDiag", matrix_diag, linear);
  ops.add("MatrixDiagPart", matrix_diag_part, linear);
  ops.add("MatrixSetDiag", matrix_set_diag, linear);
  ops.add({"MatrixDiagV2", "MatrixDiagV3"}, matrix_diag, banded);
  ops.add({"MatrixDiagPartV2", "MatrixDiagPartV3"}, matrix_diag_part, banded);
  ops.add({"MatrixSetDiagV2", "MatrixSetDiagV3"}, matrix_set_diag, banded);
  ops.add("MatrixBandPart", matrix_band_part, linear);
}

}  // namespace tensorferry::tf
