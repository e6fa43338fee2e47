#pragma once

#include <optional>
#include <string>
#include <vector>

#include "formats/common/flat_table.h"
#include "formats/common/settings.h"
#include "ir/families/quantization.h"

// A TFLite model as it is read, with just the fields that we use. Every index has been checked, but
// for those inside an operator's options.
namespace tensorferry::tflite {

struct StoredTensor {
  std::string name;
  /// Integers of fewer than 8 bits are widened.
  ElementType type;
  /// The sizes until the caller resizes the inputs.
  Ints shape;
  /// The same, with -1 for those that can change.
  Ints signature;
  /// Without this, an empty shape may be a scalar's or an unknown one.
  bool has_rank = false;
  /// The operators that take it keep their state in it.
  bool is_variable = false;
  /// It has no scales unless the tensor's integers stand for reals.
  Quantization quantization;
  /// Dense, however it is stored. Complex numbers have a last axis of 2.
  std::optional<Tensor> data;
  /// If not empty, what about the tensor we cannot read.
  std::string obstacle;
};

struct StoredOperator {
  /// "CONV_2D", or a custom operator's own.
  std::string name;
  /// Places among the subgraph's tensors; -1 for an optional input that is left out.
  Ints inputs;
  Ints outputs;
  /// They hold nothing, but give the scales of an integer LSTM's inner results.
  Ints intermediates;
  FlatTable options;
  std::string_view custom_options;
  /// If not empty, what about the operator we cannot read.
  std::string obstacle;
};

struct StoredSubgraph {
  std::vector<StoredTensor> tensors;
  Ints inputs;
  Ints outputs;
  /// In the order in which they run.
  std::vector<StoredOperator> operators;
};

struct StoredSignature {
  struct Entry {
    std::string name;
    int64_t tensor = 0;
  };
  std::string key;
  int64_t subgraph = 0;
  /// In the order of the subgraph's own.
  std::vector<Entry> inputs;
  std::vector<Entry> outputs;
};

struct StoredModel {
  /// The file, into which the rest points.
  Bytes content;
  std::vector<StoredSubgraph> subgraphs;  // At least one.
  std::vector<StoredSignature> signatures;
  std::vector<std::pair<std::string, Bytes>> metadata;
};

bool is_model(std::string_view content);

/// Throws Damage.
StoredModel parse_model(const Bytes& content);

/// Whether an entry of a file's metadata has a meaning to the format, and so is true of that file
/// alone.
bool is_reserved_entry(std::string_view name);

/// As the file format spells it, such as "CONV_2D".
std::string builtin_name(int64_t number);

/// A custom operator's own name, unless that could be taken for a builtin's or for none.
std::string custom_name(std::string_view given);

/// What a kind of options is to an operator. We know no field of an unknown kind.
enum class OptionsFit { kOwn, kForeign, kUnknown };
/// The kinds of the format's second list count on from here.
constexpr int kLaterOptions = 256;
OptionsFit fit_of_options(std::string_view op, int kind);

/// The type that a file means by this number, if we know it.
ElementType element_type_coded(int64_t code);

/// The settings that a custom operator has in a FlexBuffers map. Throws Damage.
Settings custom_settings(const StoredOperator& op);

/// The serialized TensorFlow node that a Flex operator runs. Throws Damage.
Bytes flex_node(const StoredOperator& op);

}  // namespace tensorferry::tflite
