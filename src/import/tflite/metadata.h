#pragma once

#include "formats/common/metadata.h"
#include "import/common/plan.h"
#include "import/tflite/dataflow.h"
#include "tensorferry/tensorferry.h"

namespace tensorferry::tflite {

/// A model's entries of metadata and its packed files.
class StoredMetadata {
 public:
  /// The model runs without them, so what cannot be read is left out, and added to `notes`.
  StoredMetadata(const StoredModel& model, std::vector<std::string>& notes);

  /// `flow` is that of the plan's signature.
  [[nodiscard]] Metadata for_result(const Dataflow& flow, const Plan& plan,
                                    const Options& options) const;

 private:
  const StoredModel& model_;
  Metadata lasting_;
  std::optional<Bytes> task_entry_;
};

}  // namespace tensorferry::tflite
