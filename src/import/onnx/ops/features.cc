// Ops that prepare features: the simple ones of ai.onnx.ml, and counts of n-grams.
#include <algorithm>

#include "import/onnx/registry.h"
#include "ir/axes.h"
#include "ir/families/indexing.h"
#include "support/checked.h"

namespace tensorferry::onnx {
namespace {

/// The list whose name is `stem` and a suffix for its kind, as a vector.
Tensor typed_list(const SourceNode& node, const std::string& stem) {
  if (node.has(stem + "_tensor")) {
    const StoredTensor& stored = node.tensor(stem + "_tensor");
    require(stored.data && stored.type.held, "tensors of type {} are not supported",
            stored.type.name);
    return stored.data->reshaped({stored.data->size()});
  }
  const std::vector<std::string> strings = node.texts(stem + "_strings");
  const Ints integers = node.integers(stem + "_int64s");
  const Reals reals = node.reals(stem + "_floats");
  if (!strings.empty()) return Tensor::of_strings({std::ssize(strings)}, strings);
  if (!integers.empty()) return Tensor::of_ints(DType::kI64, {std::ssize(integers)}, integers);
  return Tensor::of_reals(DType::kF32, {std::ssize(reals)}, reals);
}

template <typename Key>
std::pair<std::vector<Key>, Ints> last_places(const std::vector<Key>& keys) {
  std::map<Key, int64_t> places;
  for (int64_t i = 0; i < std::ssize(keys); ++i) places[keys[i]] = i;
  std::pair<std::vector<Key>, Ints> distinct;
  for (const auto& [key, place] : places) {
    distinct.first.push_back(key);
    distinct.second.push_back(place);
  }
  return distinct;
}

/// The last place of each element among the `keys`, or else their number.
Value place_among_keys(Builder& b, Value x, const Tensor& keys) {
  const int64_t count = keys.size();
  const DType dtype = is_integer(keys.dtype()) ? DType::kI64 : keys.dtype();
  require(count > 0 && (is_integer(x.dtype()) ? DType::kI64 : x.dtype()) == dtype,
          "it has no keys of {}", name_of(x.dtype()));
  const auto look_up = [&](const Tensor& distinct, const Ints& places) {
    const Tensor values = Tensor::of_ints(DType::kI64, distinct.shape(), places);
    return b.make(Op::kLookup, {b.cast(x, dtype)}, LookupAttrs{distinct, values, count});
  };
  if (dtype == DType::kString) {
    const auto [distinct, places] = last_places(keys.strings());
    return look_up(Tensor::of_strings({std::ssize(distinct)}, distinct), places);
  }
  if (dtype == DType::kI64) {
    const auto [distinct, places] = last_places(keys.ints());
    return look_up(Tensor::of_ints(dtype, {std::ssize(distinct)}, distinct), places);
  }
  const Value column = b.unsqueeze(x, -1);
  const Value all = b.constant(keys);
  const Value is_nan = b.apply(Op::kIsNan, column);
  const Value matches = b.equal(column, all) | (is_nan & b.apply(Op::kIsNan, all));
  const Value last =
      b.reduce(Op::kReduceMax, b.select(matches, b.iota(count, DType::kI32), -1), {-1});
  return b.select(b.less(last, 0), count, last);
}

Value map_labels(Builder& b, const SourceNode& node, const Tensor& keys, const Tensor& values) {
  require(keys.size() == values.size(), "it has {} keys and {} values", keys.size(), values.size());
  const std::string word(node.text("default_string", "_Unused"));
  const int64_t integer = node.integer("default_int64", -1);
  const double real = node.real("default_float", -0.0);
  const Tensor otherwise = node.has("default_tensor")         ? typed_list(node, "default")
                           : values.dtype() == DType::kString ? Tensor::of_strings({1}, {word})
                           : is_float(values.dtype())
                               ? Tensor::of_reals(values.dtype(), {1}, {real})
                               : Tensor::of_ints(values.dtype(), {1}, {integer});
  const Value table = b.concat({b.constant(values), b.constant(otherwise.reshaped({1}))}, 0);
  return b.gather(table, place_among_keys(b, node.input(0), keys), 0);
}

Value label_encoder(Builder& b, const SourceNode& node) {
  return map_labels(b, node, typed_list(node, "keys"), typed_list(node, "values"));
}

Value category_mapper(Builder& b, const SourceNode& node) {
  const Tensor words = typed_list(node, "cats");
  const Ints listed = node.integers("cats_int64s");
  const Tensor numbers = Tensor::of_ints(DType::kI64, {std::ssize(listed)}, listed);
  return node.input(0).dtype() == DType::kString ? map_labels(b, node, words, numbers)
                                                 : map_labels(b, node, numbers, words);
}

Value float_list(Builder& b, const SourceNode& node, std::string_view name, double usual) {
  const Reals values = node.reals(name);
  if (values.empty()) return b.scalar(DType::kF32, usual);
  return b.constant(Tensor::of_reals(DType::kF32, {std::ssize(values)}, values));
}

Value scaler(Builder& b, const SourceNode& node) {
  const Value x = b.cast(node.input(0), DType::kF32);
  const Value shifted = x - float_list(b, node, "offset", 0);
  return shifted * float_list(b, node, "scale", 1);
}

Value binarizer(Builder& b, const SourceNode& node) {
  const Value x = node.input(0);
  const Value real = is_float(x.dtype()) ? x : b.cast(x, DType::kF32);
  return b.cast(b.less(node.real("threshold", 0), real), x.dtype());
}

/// A row whose norm is 0 stays as it is.
Value normalizer(Builder& b, const SourceNode& node) {
  const Value x = b.cast(node.input(0), DType::kF32);
  const auto kind = node.choice("norm", {"MAX", "L1", "L2"});
  const Value terms = kind == "MAX" ? x : kind == "L1" ? b.apply(Op::kAbs, x) : x * x;
  const Value total = b.reduce(kind == "MAX" ? Op::kReduceMax : Op::kReduceSum, terms, {-1}, true);
  return x / b.select(b.equal(total, 0), 1, kind == "L2" ? b.apply(Op::kSqrt, total) : total);
}

Value extract_features(Builder& b, const SourceNode& node) {
  const Value x = node.input(0);
  const Value rows = x.rank() == 1 ? b.unsqueeze(x, 0) : x;
  return b.gather(rows, b.flatten(node.input(1)), -1);
}

/// A token stands for its place in the pool, and an n-gram for the number with those digits.
Value count_ngrams(Builder& b, const SourceNode& node) {
  const Tensor pool = typed_list(node, "pool");
  const Ints starts = chain(node.integers("ngram_counts"), {pool.size()});
  const Ints columns = node.integers("ngram_indexes");
  const Value x = node.input(0);
  require(x.rank() == 1 || x.rank() == 2, "the input is {}", to_string(x.type()));
  require(std::ranges::is_sorted(starts) && starts.front() == 0 && !columns.empty() &&
              std::ranges::min(columns) >= 0,
          "the pool's counts or indexes are out of order");
  const Dim width = Dim(std::ranges::max(columns)) + 1;
  const Value tokens = place_among_keys(b, x.rank() == 1 ? b.unsqueeze(x, 0) : x, pool);
  const auto places_of = [](const auto& words) {
    const auto [distinct, places] = last_places(words);
    Ints all;
    for (const auto& word : words)
      all.push_back(places[std::ranges::lower_bound(distinct, word) - distinct.begin()]);
    return all;
  };
  const Ints digits =
      pool.dtype() == DType::kString ? places_of(pool.strings()) : places_of(pool.ints());
  const int64_t radix = pool.size() + 1;
  const Dim rows = tokens.dim(0);
  const int64_t shortest = node.integer("min_gram_length");
  const int64_t longest = node.integer("max_gram_length");
  const int64_t most_skips = node.integer("max_skip_count");
  // The last column takes what is not in the pool.
  Value counts = b.full(DType::kF32, {rows * (width + 1)}, 0);
  const Value row_starts = b.unsqueeze(b.iota(rows) * (width + 1), 1);
  int64_t first_gram = 0;
  for (int64_t n = 1; n < std::ssize(starts); ++n) {
    const int64_t grams = (starts[n] - starts[n - 1]) / n;
    const int64_t first = std::exchange(first_gram, first_gram + grams);
    if (n < shortest || n > longest || grams == 0) continue;
    require(first_gram <= std::ssize(columns), "an n-gram has no index");
    Ints codes(grams);
    for (int64_t i = 0; i < grams * n; ++i) {
      codes[i / n] = checked_add(checked_mul(codes[i / n], radix), digits[starts[n - 1] + i]);
    }
    const Value table = b.vector(chain(to_dims(part(columns, first, first_gram)), {width}));
    for (int64_t skips = 0; skips <= (n == 1 ? 0 : most_skips); ++skips) {
      const Value padded = b.pad_axis(tokens, 1, 0, (skips + 1) * (n - 1), pool.size());
      Value code = b.scalar(DType::kI64, 0);
      for (int64_t i = 0; i < n; ++i) {
        const Value shifted = code * radix;
        code = shifted + b.slice_axis(padded, 1, i * (skips + 1), tokens.dim(1));
      }
      const Value found = place_among_keys(b, code, Tensor::of_ints(DType::kI64, {grams}, codes));
      const Value cells = b.flatten(b.gather(table, found, 0) + row_starts);
      counts = scatter_rows(b, counts, cells, b.full(DType::kF32, cells.shape(), 1), Combine::kAdd);
    }
  }
  counts = b.slice_axis(b.reshape(counts, {rows, width + 1}), 1, 0, width);
  const auto mode = node.choice("mode", {"TF", "IDF", "TFIDF"});
  Value weights = float_list(b, node, "weights", 1);
  if (weights.rank() > 0) {
    const Value ones = b.full(DType::kF32, {width}, 1);
    weights = scatter_rows(b, ones, b.vector(to_dims(columns)), weights, Combine::kReplace);
  }
  if (mode != "TF") counts = (mode == "IDF" ? b.min(counts, 1) : counts) * weights;
  return x.rank() == 1 ? b.flatten(counts) : counts;
}

}  // namespace

void register_features(Registry& ops) {
  ops.add("TfIdfVectorizer", count_ngrams);
  ops.add("ai.onnx.ml.LabelEncoder", label_encoder, {.since = 2});
  ops.add("ai.onnx.ml.CategoryMapper", category_mapper);
  ops.add("ai.onnx.ml.Scaler", scaler);
  ops.add("ai.onnx.ml.Binarizer", binarizer);
  ops.add("ai.onnx.ml.Normalizer", normalizer);
  ops.add("ai.onnx.ml.ArrayFeatureExtractor", extract_features);
}

}  // namespace tensorferry::onnx
