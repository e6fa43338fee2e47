#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>

#include "export/common/profile.h"
#include "formats/common/metadata.h"
#include "formats/common/output.h"
#include "import/common/destination.h"
#include "ir/module.h"
#include "ir/target.h"
#include "passes/weights/shrink_weights.h"
#include "tensorferry/tensorferry.h"

namespace tensorferry {

inline constexpr std::string_view kMicroRuntime = "micro";

using Writer = std::function<void(const Output&)>;

struct BackEnd {
  /// As --to spells it.
  std::string_view name;
  std::string_view extension;
  std::unique_ptr<Target> (*make_target)(const Options&);
  /// Takes graphs that are legal for that target, and adds what the user should know to `notes`.
  Writer (*export_module)(const Module&, const Metadata&, const Options&,
                          std::vector<std::string>& notes);
  /// Null if --for does not apply.
  std::vector<const Profile*> (*profiles)() = nullptr;
  /// See Destination.
  bool has_defaults = false;
  bool (*keeps_inside)(const Port& input, const Options&) = nullptr;
  /// Whether no shape may depend on data.
  bool needs_early_shapes = false;
  /// Whether a file can hold several signatures. If not, each module has one.
  bool joins_signatures = false;
  /// Null unless the format's own runtime works on text. Changes the options if the graph needs
  /// others for that, and says so in `notes`.
  void (*prepare_for_text)(const Graph&, Options&, std::vector<std::string>& notes) = nullptr;
};

/// Every target but XLA, which patches a model instead.
std::span<const BackEnd> back_ends();

/// Adds what `runtime` implies to the options, and clears it if it is the format's own.
/// An `output` in C++ implies TFLite Micro. Throws UsageError if they contradict it.
Options settle_runtime(Options options, const std::optional<std::string>& output = {});

/// Null if `options.runtime` is empty. Throws UsageError.
const Profile* profile_for(const Options& options);

/// The one that `options.to` names, or else the extension of `output`, or else ONNX.
/// Throws UsageError.
const BackEnd& choose_back_end(const Options& options, const std::optional<std::string>& output);

/// What the target and the runtime in the options ask of the import, if they name any.
Destination destination_for(const Options& options);

/// For a format that holds one signature: `output`, or for several, "model.KEY.onnx" beside it.
std::vector<std::string> paths_by_signature(const std::string& output,
                                            const std::vector<Options>& signatures);

/// None if the weights are to stay exact. Throws UsageError.
std::optional<WeightFormat> weight_format(const Options& options);

}  // namespace tensorferry
