#pragma once

#include <functional>

#include "import/tf/import.h"

namespace tensorferry {

/// A model that has been read, in whichever format.
struct Source {
  /// Every file that belongs to it. The first holds the graph.
  std::vector<std::string> files;
  /// The prefix of a checkpoint's files; empty if there are none.
  std::string checkpoint;
  std::vector<std::string> tags;
  /// Throws UsageError for options that do not fit the model.
  std::function<tf::Imported(const Options&)> import;
  /// Null unless it is made of TensorFlow's ops.
  std::shared_ptr<const tf::Model> tensorflow;
};

/// Finds the format from the content. Throws FileError, or UsageError for unknown tags.
Source read_source(const std::string& path, const Options& options);

}  // namespace tensorferry
