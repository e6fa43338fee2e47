// Parsers of tf.Example records. They differ only in where they keep the features' names.
#include "import/tf/constants.h"
#include "import/tf/features.h"
#include "import/tf/registry.h"
#include "ir/axes.h"

namespace tensorferry::tf {
namespace {

using FeatureNames = std::vector<std::string>;

/// The attributes that describe an Example's features, a SequenceExample's context, or its lists.
struct FeatureAttrs {
  const char* sparse_types;
  const char* dense_types;
  const char* dense_shapes;
  const char* ragged_types;
  const char* split_types;
  bool has_steps = false;
};

constexpr FeatureAttrs kOfExample{"sparse_types", "Tdense", "dense_shapes", "ragged_value_types",
                                  "ragged_split_types"};
constexpr FeatureAttrs kOfContext{"context_sparse_types", "Tcontext_dense", "context_dense_shapes",
                                  "context_ragged_value_types", "context_ragged_split_types"};
constexpr FeatureAttrs kOfLists{
    "feature_list_sparse_types",       "feature_list_dense_types",
    "feature_list_dense_shapes",       "feature_list_ragged_value_types",
    "feature_list_ragged_split_types", /*has_steps=*/true};

/// Gathers a node's features in the order of its results.
class ExampleParser {
 public:
  explicit ExampleParser(const SourceNode& node) : node_(node) {}

  /// The names in the next `count` operands.
  FeatureNames names(int64_t count = 1) {
    FeatureNames all;
    for (int64_t i = 0; i < count; ++i)
      all = chain(std::move(all), node_.constant(next_++).strings());
    return all;
  }
  void skip_to(int64_t operand) { next_ = operand; }

  /// The defaults of dense features are the next operands.
  void add(const FeatureAttrs& attrs, const FeatureNames& sparse, const FeatureNames& dense,
           const FeatureNames& ragged = {}) {
    add_group(Feature::Layout::kSparse, sparse, attrs.sparse_types, attrs.has_steps);
    const std::vector<PartialShape>& shapes = node_.list(attrs.dense_shapes).shapes;
    const std::vector<DataType>& splits = node_.list(attrs.split_types).types;
    require(shapes.size() == dense.size() && splits.size() == ragged.size(), kMisfit);
    size_t at = add_group(Feature::Layout::kDense, dense, attrs.dense_types, attrs.has_steps);
    for (const PartialShape& shape : shapes) {
      require(shape.has_value(), "a dense feature has no rank");
      features_[at].shape = *shape;
      if (!attrs.has_steps) features_[at].fallback = node_.input(next_++);
      ++at;
    }
    at = add_group(Feature::Layout::kRagged, ragged, attrs.ragged_types, attrs.has_steps);
    for (const DataType type : splits) features_[at++].split_dtype = element_dtype(type);
  }

  /// A group's first results come before all its second ones.
  [[nodiscard]] Values results() const {
    const std::vector<Values> parsed = parse_features(node_.import(), node_.input(0), features_);
    Values results;
    for (const Ints& group : groups_) {
      for (size_t i = 0; !group.empty() && i < parsed[group.front()].size(); ++i) {
        for (const int64_t feature : group) results.push_back(parsed[feature][i]);
      }
    }
    return results;
  }

 private:
  static constexpr const char* kMisfit = "its features' names, types and shapes differ in number";

  /// Gives the place of its first feature.
  size_t add_group(Feature::Layout layout, const FeatureNames& names, const char* types_attr,
                   bool has_steps) {
    const std::vector<DataType>& types = node_.list(types_attr).types;
    require(types.size() == names.size(), kMisfit);
    const int64_t first = std::ssize(features_);
    for (size_t i = 0; i < names.size(); ++i) {
      features_.push_back({names[i], layout, element_dtype(types[i]), has_steps});
    }
    groups_.push_back(axis_range(first, std::ssize(features_)));
    return first;
  }

  const SourceNode& node_;
  /// After the records and their names for error messages.
  int64_t next_ = 2;
  std::vector<Feature> features_;
  std::vector<Ints> groups_;
};

Values parse_example(Builder& /*b*/, const SourceNode& node) {
  require(node.input(0).rank() == 1, "it takes a vector of records");
  ExampleParser parser(node);
  const FeatureNames sparse = parser.names(node.integer("Nsparse"));
  parser.add(kOfExample, sparse, parser.names(node.integer("Ndense")));
  return parser.results();
}

Values parse_example_v2(Builder& /*b*/, const SourceNode& node) {
  ExampleParser parser(node);
  const FeatureNames sparse = parser.names();
  const FeatureNames dense = parser.names();
  parser.add(kOfExample, sparse, dense, parser.names());
  return parser.results();
}

Values parse_single_example(Builder& /*b*/, const SourceNode& node) {
  require(node.input(0).rank() == 0, "it takes one record");
  ExampleParser parser(node);
  parser.skip_to(1);
  parser.add(kOfExample, node.list("sparse_keys").strings, node.list("dense_keys").strings);
  return parser.results();
}

Values parse_sequence_example(Builder& /*b*/, const SourceNode& node) {
  require(node.input(0).rank() == 1, "it takes a vector of records");
  ExampleParser parser(node);
  parser.add(kOfContext, node.list("context_sparse_keys").strings,
             node.list("context_dense_keys").strings);
  parser.add(kOfLists, node.list("feature_list_sparse_keys").strings,
             node.list("feature_list_dense_keys").strings);
  return parser.results();
}

Values parse_sequence_example_v2(Builder& /*b*/, const SourceNode& node) {
  ExampleParser parser(node);
  std::vector<FeatureNames> names(6);
  for (FeatureNames& each : names) each = parser.names();
  parser.skip_to(9);
  parser.add(kOfContext, names[0], names[1], names[2]);
  parser.add(kOfLists, names[3], names[4], names[5]);
  return parser.results();
}

Values parse_single_sequence_example(Builder& /*b*/, const SourceNode& node) {
  require(node.input(0).rank() == 0, "it takes one record");
  ExampleParser parser(node);
  std::vector<FeatureNames> names;
  for (const char* count :
       {"Ncontext_sparse", "Ncontext_dense", "Nfeature_list_sparse", "Nfeature_list_dense"}) {
    names.push_back(parser.names(node.integer(count, 0)));
  }
  parser.add(kOfContext, names[0], names[1]);
  parser.add(kOfLists, names[2], names[3]);
  // It does not give the numbers of steps, which come last.
  const Values results = parser.results();
  return part(results, 0, std::ssize(results) - std::ssize(names[3]));
}

}  // namespace

void register_example_ops(Registry& ops) {
  const auto add = [&](std::string_view op, const Translator& translate, std::string_view outputs) {
    ops.add(op, translate,
            {.outputs = outputs, .limits = "only of an input; each feature becomes one"});
  };
  constexpr std::string_view kResults =
      "sparse_indices* sparse_values* sparse_shapes* dense_values*";
  add("ParseExample", parse_example, kResults);
  add("ParseSingleExample", parse_single_example, kResults);
  add("ParseExampleV2", parse_example_v2,
      "sparse_indices* sparse_values* sparse_shapes* dense_values* ragged_values* "
      "ragged_row_splits*");
  add("ParseSingleSequenceExample", parse_single_sequence_example,
      "context_sparse_indices* context_sparse_values* context_sparse_shapes* context_dense_values* "
      "feature_list_sparse_indices* feature_list_sparse_values* feature_list_sparse_shapes* "
      "feature_list_dense_values*");
  add("ParseSequenceExample", parse_sequence_example,
      "context_sparse_indices* context_sparse_values* context_sparse_shapes* context_dense_values* "
      "feature_list_sparse_indices* feature_list_sparse_values* feature_list_sparse_shapes* "
      "feature_list_dense_values* feature_list_dense_lengths*");
  add("ParseSequenceExampleV2", parse_sequence_example_v2,
      "context_sparse_indices* context_sparse_values* context_sparse_shapes* context_dense_values* "
      "context_ragged_values* context_ragged_row_splits* feature_list_sparse_indices* "
      "feature_list_sparse_values* feature_list_sparse_shapes* feature_list_dense_values* "
      "feature_list_dense_lengths* feature_list_ragged_values* feature_list_ragged_outer_splits* "
      "feature_list_ragged_inner_splits*");
}

}  // namespace tensorferry::tf
