#include "api/writers.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <filesystem>
#include <set>

#include "export/onnx/onnx.h"
#include "export/onnx/text.h"
#include "export/stablehlo/stablehlo.h"
#include "export/tflite/state.h"
#include "export/tflite/tflite.h"
#include "formats/common/c_array.h"
#include "support/errors.h"
#include "support/text.h"

namespace tensorferry {
namespace {

template <typename Model>
Writer writer_of(Model model) {
  return [model = std::move(model)](const Output& output) { write_model(model, output); };
}

void leave_behind(const Metadata& metadata, std::string_view why, std::vector<std::string>& notes) {
  if (!metadata.task && metadata.files.empty() && metadata.properties.empty()) return;
  notes.push_back(fmt::format("the model's metadata is left behind, {}", why));
}

// Both record --for, --weights and --quantize, for verify.

Writer export_onnx(const Module& module, const Metadata& metadata, const Options& options,
                   std::vector<std::string>& notes) {
  onnx::Model model = onnx::export_graph(module.functions.front().graph, options, notes);
  onnx::add_metadata(model, metadata, notes);
  if (!options.runtime.empty()) model.metadata.emplace_back("tensorferry.runtime", options.runtime);
  if (!options.weights.empty()) model.metadata.emplace_back("tensorferry.weights", options.weights);
  if (!options.quantize.empty()) {
    model.metadata.emplace_back("tensorferry.quantize", options.quantize);
  }
  return writer_of(std::move(model));
}

Writer export_tflite(const Module& module, const Metadata& metadata, const Options& options,
                     std::vector<std::string>& notes) {
  tflite::Model model = tflite::export_module(module, options, notes);
  if (options.runtime == kMicroRuntime) {
    leave_behind(metadata, "since it would only take up flash", notes);
  } else {
    tflite::add_metadata(model, metadata, notes);
  }
  if (!options.runtime.empty()) model.description += " --for " + options.runtime;
  if (!options.weights.empty()) model.description += " --weights " + options.weights;
  if (!options.quantize.empty()) model.description += " --quantize " + options.quantize;
  return writer_of(std::move(model));
}

Writer export_stablehlo(const Module& module, const Metadata& metadata, const Options& /*options*/,
                        std::vector<std::string>& notes) {
  leave_behind(metadata, "since StableHLO has no place for it", notes);
  return writer_of(stablehlo::export_graph(module.functions.front().graph, notes));
}

constexpr std::array<BackEnd, 3> kBackEnds{{
    {"onnx", "onnx", onnx::make_target, export_onnx, onnx::profiles, /*has_defaults=*/true, nullptr,
     false, false, onnx::raise_opset_for_text},
    {"tflite", "tflite", tflite::make_target, export_tflite, tflite::profiles, false,
     tflite::stays_inside, false, /*joins_signatures=*/true},
    {"stablehlo", "mlir", stablehlo::make_target, export_stablehlo, nullptr, false, nullptr,
     /*needs_early_shapes=*/true},
}};

std::string names(std::string_view separator, std::string_view BackEnd::* field = &BackEnd::name) {
  return join_shown(kBackEnds, [&](const BackEnd& each) { return each.*field; }, separator);
}

std::string extension_of(const std::string& path) {
  std::string extension = std::filesystem::path(path).extension().string();
  std::ranges::transform(extension, extension.begin(),
                         [](unsigned char c) { return std::tolower(c); });
  return extension.erase(0, 1);
}

const BackEnd& find_back_end(const Options& options, const std::optional<std::string>& output) {
  if (options.to.empty() && !output) return kBackEnds.front();
  const std::string name = options.to.empty() ? extension_of(*output) : options.to;
  const auto found =
      std::ranges::find(kBackEnds, name, options.to.empty() ? &BackEnd::extension : &BackEnd::name);
  if (found != kBackEnds.end()) return *found;
  if (options.to.empty()) {
    throw UsageError(
        fmt::format("cannot tell the target from '{}'; end the name in .{}, or pass --to {}",
                    *output, names(" or .", &BackEnd::extension), names(" or --to ")));
  }
  throw UsageError(
      fmt::format("there is no target '{}'; the targets are: {}, xla", name, names(", ")));
}

std::pair<const BackEnd*, const Profile*> find_runtime(const std::string& runtime) {
  std::vector<std::string> known;
  for (const BackEnd& back_end : kBackEnds) {
    if (back_end.profiles == nullptr) continue;
    for (const Profile* profile : back_end.profiles()) {
      if (profile->name == runtime) return {&back_end, profile};
      known.emplace_back(profile->name);
    }
  }
  throw UsageError(fmt::format("there is no runtime '{}'{}\nThe runtimes are {}.", runtime,
                               suggestion(runtime, known), join(known)));
}

/// Only firmware has no files to read a model from.
std::string runtime_for_array(const Options& options, const std::string& output) {
  if (!options.runtime.empty() && options.runtime != kMicroRuntime) {
    throw UsageError(fmt::format("'{}' would be a C++ array, which is for {}, not for {}", output,
                                 kMicroRuntime, options.runtime));
  }
  return std::string(kMicroRuntime);
}

/// A part of a file's name, unlike those `taken` even where capitals make no difference.
std::string name_for_key(std::string key, std::set<std::string>& taken) {
  const auto is_unsafe = [](unsigned char c) { return std::isalnum(c) == 0 && c != '-'; };
  std::ranges::replace_if(key, is_unsafe, '_');
  std::string folded = key;
  std::ranges::transform(key, folded.begin(), [](unsigned char c) { return std::tolower(c); });
  for (; !taken.insert(folded).second; folded += '_') key += '_';
  return key;
}

}  // namespace

std::span<const BackEnd> back_ends() { return kBackEnds; }

Options settle_runtime(Options options, const std::optional<std::string>& output) {
  if (output && is_cpp_source(*output)) options.runtime = runtime_for_array(options, *output);
  if (options.runtime.empty()) return options;
  const auto [back_end, profile] = find_runtime(options.runtime);
  if (options.to.empty() && output) {
    const auto named = std::ranges::find(kBackEnds, extension_of(*output), &BackEnd::extension);
    if (named != kBackEnds.end()) options.to = named->name;
  }
  if (!options.to.empty() && options.to != back_end->name) {
    throw UsageError(
        fmt::format("{} reads {}, not {}", profile->title, back_end->name, options.to));
  }
  options.to = back_end->name;
  if (profile == back_end->profiles().front()) options.runtime.clear();
  options.assume_finite = options.assume_finite || profile->assumes_finite;
  options.unroll = options.unroll || !profile->has_loops;
  return options;
}

const Profile* profile_for(const Options& options) {
  return options.runtime.empty() ? nullptr : find_runtime(options.runtime).second;
}

const BackEnd& choose_back_end(const Options& options, const std::optional<std::string>& output) {
  const BackEnd& back_end = find_back_end(options, output);
  if (weight_format(options) && back_end.name != "onnx" && back_end.name != "tflite") {
    throw UsageError(fmt::format("--weights is for onnx and tflite, not for {}", back_end.name));
  }
  if (!options.state.empty() && options.state != "inputs") {
    throw UsageError(fmt::format("--state takes inputs, not '{}'", options.state));
  }
  return back_end;
}

Destination destination_for(const Options& options) {
  const auto found = std::ranges::find(kBackEnds, options.to, &BackEnd::name);
  const Profile* profile = profile_for(options);
  // Under --for, a loop is refused later, where it is known whether the runtime has loops.
  Destination destination{.has_defaults = options.state.empty(),
                          .loops_may_remain = !options.unroll || profile != nullptr,
                          .starts_behind_decoders = true};
  if (found == kBackEnds.end()) return destination;
  destination.keeps_inside = found->keeps_inside;
  destination.has_defaults = found->has_defaults && (profile == nullptr || profile->has_defaults);
  if (profile != nullptr && profile->needs_fixed_sizes) destination.fixes_sizes = profile->title;
  destination.works_on_text = found->prepare_for_text != nullptr && profile == nullptr;
  return destination;
}

std::vector<std::string> paths_by_signature(const std::string& output,
                                            const std::vector<Options>& signatures) {
  if (signatures.size() == 1) return {output};
  std::vector<std::string> paths;
  std::set<std::string> taken;
  for (const Options& each : signatures) {
    std::filesystem::path path = output;
    const std::string ending =
        "." + name_for_key(each.signature, taken) + path.extension().string();
    paths.push_back(path.replace_extension(ending).string());
  }
  return paths;
}

std::optional<WeightFormat> weight_format(const Options& options) {
  if (options.weights.empty()) return std::nullopt;
  if (options.weights == "fp16") return WeightFormat::kFloat16;
  if (options.weights == "int8") return WeightFormat::kInt8;
  throw UsageError(fmt::format("--weights takes fp16 or int8, not '{}'", options.weights));
}

}  // namespace tensorferry
