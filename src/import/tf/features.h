#pragma once

#include "import/tf/source_node.h"

// The features of tf.Example and tf.SequenceExample records, as inputs. An axis whose length
// differs from record to record is padded with anything, and a further input holds the lengths.
namespace tensorferry::tf {

struct Feature {
  enum class Layout { kDense, kSparse, kRagged };

  std::string name;
  Layout layout;
  DType dtype;
  /// Whether it is a feature list, which has a feature for each step.
  bool has_steps = false;
  /// If it is dense. The first size may be -1.
  Ints shape;
  /// If it is dense, its default, which is empty if it has none. It also pads a size of -1.
  Value fallback;
  /// If it is ragged.
  DType split_dtype = DType::kI64;
};

/// For each feature, the results of a parser. A dense one has its values, and with steps, their
/// number. A sparse one has indices, values and shape, and a ragged one values and row splits.
std::vector<Values> parse_features(Import& import, Value records,
                                   const std::vector<Feature>& features);

}  // namespace tensorferry::tf
