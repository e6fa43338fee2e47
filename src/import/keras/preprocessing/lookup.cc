// The preprocessing layers that look tokens up in a vocabulary.
#include <set>

#include "import/keras/functions/parameter.h"
#include "import/keras/preprocessing/encoding.h"
#include "import/keras/preprocessing/hashing.h"
#include "import/keras/preprocessing/tokens.h"
#include "import/keras/registry.h"
#include "ir/axes.h"
#include "ir/families/spatial.h"
#include "support/text.h"

namespace tensorferry::keras {
namespace {

/// The indices of a vocabulary are the mask's, if it has one, then those for unknown tokens, and
/// then those of its own tokens. Each token is a string or an integer.
struct Vocabulary {
  DType dtype;
  std::string mode;
  /// Null for none.
  Json mask_token;
  Json unknown_token;
  int64_t unknown_indices = 1;
  bool inverts = false;
  /// Whether unknown tokens are spread by a hash, not by their remainder.
  bool hashes = false;

  [[nodiscard]] int64_t first_unknown() const {
    return !mask_token.is_null() && mode == "int" ? 1 : 0;
  }
  [[nodiscard]] int64_t first_own() const { return first_unknown() + unknown_indices; }
};

Json tokens_in_file(std::string_view text, DType dtype) {
  Json tokens = Json::array();
  for (std::string_view line : split(text.substr(0, text.find_last_not_of("\r\n") + 1), '\n')) {
    // Keras on Windows ends lines as Windows does.
    if (line.ends_with('\r')) line.remove_suffix(1);
    const std::optional<int64_t> number = parse_integer(line);
    require(dtype == DType::kString || number.has_value(), "its vocabulary is not of integers");
    tokens.push_back(dtype == DType::kString ? Json(line) : Json(number.value_or(0)));
  }
  return tokens;
}

/// Without the special ones, which may stand in front.
Json own_tokens(const LayerCall& layer, const Vocabulary& vocabulary) {
  Json tokens = unwrapped(layer.setting("vocabulary"));
  const std::optional<Bytes>& file = layer.stored().vocabulary;
  if (!tokens.is_array() && file) tokens = tokens_in_file(file->view(), vocabulary.dtype);
  if (!tokens.is_array()) {
    throw Refusal("the file does not hold its vocabulary",
                  "pass the vocabulary to the layer as a list, and save the model again");
  }
  bool has_special = std::ssize(tokens) >= vocabulary.first_own();
  for (int64_t i = 0; has_special && i < vocabulary.first_own(); ++i) {
    has_special = tokens[i] == (i < vocabulary.first_unknown() ? vocabulary.mask_token
                                                               : vocabulary.unknown_token);
  }
  if (has_special) tokens.erase(tokens.begin(), tokens.begin() + vocabulary.first_own());
  return tokens;
}

Value tokens_at(Builder& b, const Vocabulary& vocabulary, Json tokens, Value given) {
  const Value x = b.cast(given, DType::kI64);
  const int64_t count = std::ssize(tokens);
  const Value own = x - vocabulary.first_own();
  Value places = b.select(b.less_equal(0, own) & b.less(own, count), own, count);
  tokens.push_back(vocabulary.unknown_token);
  if (!vocabulary.mask_token.is_null()) {
    places = b.select(b.equal(x, 0), count + 1, places);
    tokens.push_back(vocabulary.mask_token);
  }
  return b.gather(b.constant(constant_tensor(tokens, "vocabulary", vocabulary.dtype)), places, 0);
}

/// Where the mask has no index, it gets `beyond`.
Value indices_of(Builder& b, const LayerCall& layer, const Vocabulary& vocabulary, Json tokens,
                 Value given, int64_t beyond) {
  const Value x = b.cast(given, vocabulary.dtype);
  Ints indices = axis_range(vocabulary.first_own(), vocabulary.first_own() + std::ssize(tokens));
  if (!vocabulary.mask_token.is_null()) {
    tokens.push_back(vocabulary.mask_token);
    indices.push_back(vocabulary.mode == "int" ? 0 : beyond);
  }
  const Tensor keys = constant_tensor(tokens, "vocabulary", vocabulary.dtype);
  require(keys.shape() == Ints{std::ssize(indices)} && !indices.empty(),
          "its vocabulary is no list");
  require(std::set<Json>(tokens.begin(), tokens.end()).size() == tokens.size(),
          "its vocabulary has a token twice");
  const int64_t missing = vocabulary.unknown_indices == 1 ? vocabulary.first_unknown() : -1;
  const Value found =
      b.make(Op::kLookup, {x},
             LookupAttrs{.keys = keys,
                         .values = Tensor::of_ints(DType::kI64, keys.shape(), indices),
                         .missing = missing});
  if (vocabulary.unknown_indices <= 1) return found;
  const Value spread = vocabulary.hashes ? hash_to_bins(layer, x, vocabulary.unknown_indices)
                                         : b.apply(Op::kFloorMod, x, vocabulary.unknown_indices);
  return b.select(b.equal(found, missing), spread + vocabulary.first_unknown(), found);
}

/// Unknown tokens weigh the mean of the others, unless they have weights of their own.
Value idf_weights(Builder& b, const LayerCall& layer, int64_t size, int64_t depth) {
  const Json& given = layer.setting("idf_weights");
  const Value stored = layer.upcoming_weight() != nullptr
                           ? layer.next_raw_weight()
                           : b.constant(constant_tensor(given, "idf_weights", DType::kF32));
  const Value weights = b.flatten(b.cast(stored, DType::kF32));
  const Value all = b.pad_axis(weights, 0, max(size - weights.size(), 0), 0,
                               b.reduce(Op::kReduceMean, weights, {0}));
  return pad_or_crop(b, all, 0, 0, depth - all.size());
}

/// `arrange(indices, filler)` gives the indices of the tokens `x` the shape in which they are
/// encoded.
Value look_up(Builder& b, const LayerCall& layer, const Vocabulary& vocabulary, Value x,
              const std::function<Value(Value, int64_t)>& arrange = {}) {
  const Json tokens = own_tokens(layer, vocabulary);
  if (vocabulary.inverts) return tokens_at(b, vocabulary, tokens, x);
  const int64_t size = vocabulary.first_own() + std::ssize(tokens);
  const bool is_padded = layer.flag("pad_to_max_tokens", false) && vocabulary.mode != "int";
  const int64_t depth = is_padded ? layer.count("max_tokens") : size;
  Value indices = indices_of(b, layer, vocabulary, tokens, x, depth);
  if (arrange) indices = arrange(indices, vocabulary.mode == "int" ? 0 : depth);
  // Only Keras 2 heeds the dtype. That of TextVectorization is the one of its input.
  DType dtype = DType::kI64;
  if (!layer.is_keras3() && layer.compute_dtype() != DType::kString) {
    dtype = layer.compute_dtype();
  } else if (!layer.is_keras3() && vocabulary.mode != "int") {
    dtype = DType::kF32;
  }
  if (vocabulary.mode != "tf_idf")
    return encode_categories(b, layer, indices, {vocabulary.mode, depth, dtype});
  const Value counts = encode_categories(b, layer, indices, {"count", depth, DType::kF32});
  return b.cast(counts * idf_weights(b, layer, size, depth), is_float(dtype) ? dtype : DType::kF32);
}

Translator lookup_layer(DType dtype) {
  return [=](Builder& b, const LayerCall& layer) {
    const Vocabulary vocabulary{
        dtype,
        output_mode(layer),
        layer.setting("mask_token"),
        layer.setting("oov_token"),
        layer.integer("num_oov_indices", 1),
        layer.flag("invert", false),
        layer.text("oov_method", "floormod") != "floormod" || dtype == DType::kString};
    constexpr int64_t kMostUnknown = int64_t{1} << 31;
    require(0 <= vocabulary.unknown_indices && vocabulary.unknown_indices < kMostUnknown,
            "its num_oov_indices is {}", vocabulary.unknown_indices);
    return look_up(b, layer, vocabulary, layer.input());
  };
}

Value text_vectorization(Builder& b, const LayerCall& layer) {
  const Tokens tokens = tokenize(b, layer);
  const auto arrange = [&](Value indices, int64_t filler) {
    return tokens.as_dense(b, layer, indices, filler);
  };
  const Value y =
      look_up(b, layer, {DType::kString, output_mode(layer), "", "[UNK]"}, tokens.values, arrange);
  if (!layer.has("output_sequence_length")) return y;
  return pad_or_crop(b, y, y.rank() - 1, 0, layer.count("output_sequence_length") - y.dim(-1));
}

}  // namespace

void register_lookup_layers(Registry& layers) {
  const auto traits = [](std::string_view limits) {
    // The salt is only for hashing, and a file has its tokens as text whatever their encoding.
    return LayerTraits{.autocasts = false,
                       .harmless =
                           "max_tokens vocabulary_size vocabulary_dtype has_input_vocabulary "
                           "has_static_table pad_to_max_tokens sparse ragged salt encoding",
                       .limits = limits};
  };
  layers.add("IntegerLookup", lookup_layer(DType::kI64),
             traits("with no index for unknown tokens they give -1, not an error"));
  layers.add("StringLookup", lookup_layer(DType::kString),
             traits("with no index for unknown tokens they give -1, not an error; with several, "
                    "`--allow-extensions`"));
  layers.add("TextVectorization", text_vectorization,
             traits("no function as standardize or split; the result is dense; to split into "
                    "characters, `--allow-extensions`"));
}

}  // namespace tensorferry::keras
