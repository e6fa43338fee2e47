// Crossed features: in each row, every way to pick one value from each feature.
#include <algorithm>
#include <ranges>

#include "import/lowering/hashes.h"
#include "import/lowering/indexing.h"
#include "import/lowering/text.h"
#include "import/tf/registry.h"
#include "import/tf/row_splits.h"
#include "import/tf/text_operands.h"
#include "ir/families/indexing.h"

namespace tensorferry::tf {
namespace {

constexpr const char* kCrossSeparator = "_X_";

struct CrossedFeature {
  Value values;
  RowSplits rows;
};
using CrossedFeatures = std::vector<CrossedFeature>;

CrossedFeature dense_feature(Builder& b, Value x) {
  require(x.rank() == 2, "a dense feature is {}, not a matrix", to_string(x.type()));
  return {b.flatten(x), RowSplits::uniform(b, x.dim(0), x.dim(1))};
}

CrossedFeature sparse_feature(Builder& b, Value coordinates, Value values, Value shape) {
  const Dim row_count = b.dims_of(b.take(shape, 0, 0), {.lower = 0}).front();
  const Value rows = b.take(lowering::as_coordinates(b, coordinates, 2), 1, 0);
  return {values, RowSplits::of_lengths(b, count_occurrences(b, rows, row_count))};
}

RowSplits rows_of_crosses(Builder& b, const CrossedFeatures& features) {
  require(!features.empty(), "there are no features to cross");
  Dims widths;
  Value counts = b.scalar(DType::kI64, 1);
  for (const CrossedFeature& feature : features) {
    if (const auto width = feature.rows.uniform_length()) widths.push_back(*width);
    counts = counts * feature.rows.lengths();
  }
  if (widths.size() < features.size()) return RowSplits::of_lengths(b, counts);
  return RowSplits::uniform(b, features.front().rows.row_count(), product(widths));
}

/// For each feature, the result of `encode` for its value in each cross. The last changes fastest.
Values crossed_values(Builder& b, const CrossedFeatures& features, const RowSplits& crosses,
                      const std::function<Value(Value)>& encode) {
  Values picked;
  Value rest = crosses.columns();
  for (const auto& [values, rows] : std::views::reverse(features)) {
    Value places = b.gather(rows.starts(), crosses.rows(), 0);
    if (rows.uniform_length() != Dim(1)) {
      const Value counts = b.gather(rows.lengths(), crosses.rows(), 0);
      places = places + b.apply(Op::kFloorMod, rest, counts);
      rest = rest / counts;
    }
    picked.insert(picked.begin(), b.gather(encode(values), places, 0));
  }
  return picked;
}

Value joined_crosses(Builder& b, const CrossedFeatures& features, const RowSplits& crosses,
                     const std::string& separator) {
  const auto as_text = [&](Value x) {
    return x.dtype() == DType::kString ? x : lowering::format_integers(b, x);
  };
  return lowering::join_strings(b, crossed_values(b, features, crosses, as_text), separator);
}

Value crosses_in_buckets(Builder& b, const Values& hashes, int64_t buckets) {
  Value hash = hashes.front();
  for (const Value next : hashes | std::views::drop(1)) {
    hash = lowering::join_fingerprints(hash, next);
  }
  return lowering::to_buckets(b, hash, buckets > 0 ? buckets : INT64_MAX);
}

/// As SparseCross and RaggedCross give them. An integer is its own hash.
Value crosses_by_attributes(Builder& b, const SourceNode& node, const CrossedFeatures& features,
                            const RowSplits& crosses) {
  const int64_t buckets = node.integer("num_buckets");
  const Value key = b.scalar(DType::kI64, node.integer("hash_key"));
  if (!node.flag("hashed_output")) return joined_crosses(b, features, crosses, kCrossSeparator);
  Values hashes = crossed_values(b, features, crosses, [&](Value x) {
    if (x.dtype() != DType::kString) return b.cast(x, DType::kI64);
    return lowering::on_vocabulary(b, x,
                                   [&](Value text) { return lowering::fingerprint(b, text); });
  });
  hashes.insert(hashes.begin(), key);
  return crosses_in_buckets(b, hashes, buckets);
}

/// All sparse ones, and then the dense ones. The last `settings` operands are no features.
CrossedFeatures sparse_and_dense_features(Builder& b, const SourceNode& node, int64_t settings) {
  const int64_t sparse = node.integer("N");
  require(sparse >= 0, "it has {} sparse features", sparse);
  CrossedFeatures features;
  for (int64_t i = 0; i < sparse; ++i) {
    features.push_back(
        sparse_feature(b, node.input(i), node.input(sparse + i), node.input(2 * sparse + i)));
  }
  for (const Value x : node.inputs(3 * sparse, node.input_count() - settings)) {
    features.push_back(dense_feature(b, x));
  }
  return features;
}

Values sparse_cross(Builder& b, const SourceNode& node) {
  const CrossedFeatures features = sparse_and_dense_features(b, node, 0);
  const RowSplits crosses = rows_of_crosses(b, features);
  return crosses.as_sparse(crosses_by_attributes(b, node, features, crosses));
}

Values sparse_cross_as_text(Builder& b, const SourceNode& node) {
  const CrossedFeatures features = sparse_and_dense_features(b, node, 1);
  const RowSplits crosses = rows_of_crosses(b, features);
  const std::string& separator = constant_word(node, node.input_count() - 1);
  return crosses.as_sparse(joined_crosses(b, features, crosses, separator));
}

Values sparse_cross_with_salt(Builder& b, const SourceNode& node) {
  const CrossedFeatures features = sparse_and_dense_features(b, node, 3);
  const RowSplits crosses = rows_of_crosses(b, features);
  const int64_t settings = node.input_count() - 3;
  const bool is_strong = node.input(settings + 1).single_number() != 0.0;
  require(node.input(settings + 1).constant() != nullptr, "strong_hash is not a constant");
  const auto key = sip_key(node.constant(settings + 2).ints());
  const Values hashes = crossed_values(b, features, crosses, [&](Value x) {
    require(x.dtype() == DType::kString, "its features must be strings");
    return is_strong ? lowering::sip_hash(b, x, key) : lowering::fingerprint(b, x);
  });
  return crosses.as_sparse(crosses_in_buckets(b, hashes, node.constant_integer(settings)));
}

/// Its operands are sorted by kind, and `input_order` has a letter for the kind of each feature.
Values ragged_cross(Builder& b, const SourceNode& node) {
  const std::string order = node.text("input_order");
  const int64_t ragged = std::ranges::count(order, 'R');
  const int64_t sparse = std::ranges::count(order, 'S');
  int64_t next_ragged = 0;
  int64_t next_sparse = 2 * ragged;
  int64_t next_dense = 2 * ragged + 3 * sparse;
  CrossedFeatures features;
  for (const char kind : order) {
    if (kind == 'R') {
      const int64_t i = next_ragged++;
      features.push_back({node.input(i), {b, node.input(ragged + i)}});
    } else if (kind == 'S') {
      const int64_t i = next_sparse++;
      features.push_back(
          sparse_feature(b, node.input(i), node.input(i + sparse), node.input(i + 2 * sparse)));
    } else {
      features.push_back(dense_feature(b, node.input(next_dense++)));
    }
  }
  const RowSplits crosses = rows_of_crosses(b, features);
  return {crosses_by_attributes(b, node, features, crosses),
          b.cast(crosses.splits(), node.dtype("out_row_splits_type"))};
}

}  // namespace

void register_cross_ops(Registry& ops) {
  constexpr std::string_view kSparse = "output_indices output_values output_shape";
  constexpr std::string_view kLimits =
      "to hash the strings that a run brings, `--allow-extensions`";
  ops.add("SparseCross", sparse_cross, {.outputs = kSparse, .limits = kLimits});
  ops.add("SparseCrossV2", sparse_cross_as_text, {.outputs = kSparse});
  ops.add("SparseCrossHashed", sparse_cross_with_salt,
          {.outputs = kSparse, .limits = "strings only; `--allow-extensions`"});
  ops.add("RaggedCross", ragged_cross,
          {.outputs = "output_values output_row_splits", .limits = kLimits});
}

}  // namespace tensorferry::tf
