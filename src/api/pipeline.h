#pragma once

#include <utility>

#include "formats/common/output.h"
#include "import/common/plan.h"
#include "tensorferry/tensorferry.h"

// What the Python module needs beyond the public API.
namespace tensorferry {

/// As `convert`. Tests lower `largest_message`, to write a small model as if it were a huge one.
Report convert_to_file(const std::string& model, const std::string& output, const Options& options,
                       int64_t largest_message);

/// Gives a sink for each of so many files: one, or one for each signature.
using OpenSinks = std::function<std::vector<ByteSink>(size_t count)>;

/// As that, but hands over the result piece by piece. Throws UsageError if it needs a data file.
Report convert_to_sinks(const std::string& model, const Options& options, const OpenSinks& open,
                        int64_t largest_message);

/// How to run a model in its own runtime, so that it computes what a conversion does.
struct SourceMap {
  Report report;
  std::string graph_file;
  /// The prefix of the weights' files; empty if there are none.
  std::string checkpoint;
  std::vector<std::string> tags;
  /// The name before any renaming, and the source's tensor, of the report's first endpoints.
  /// Any further ones are variables that the model assigns to.
  std::vector<std::pair<std::string, std::string>> inputs;
  std::vector<std::pair<std::string, std::string>> outputs;
  /// What the source takes in the place of some of those inputs.
  std::vector<EncodedInput> encoded_inputs;
};

/// One for each signature that is asked for.
std::vector<SourceMap> map_source(const std::string& model, const Options& options);

/// The options of each signature that is asked for.
std::vector<Options> split_by_signature(const std::string& model, const Options& options);

}  // namespace tensorferry
