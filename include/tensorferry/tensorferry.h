#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "tensorferry/error.h"

namespace tensorferry {

/// Each field is the command's flag of the same name; see docs/reference/command.md.
struct Options {
  /// "onnx", "tflite", "stablehlo" or "xla". If empty, it follows from the output's extension.
  std::string to;
  /// Such as "x=N,32*h,32*w,3".
  std::vector<std::string> shapes;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::string signature;
  std::vector<std::string> tags;
  int opset = 18;
  std::vector<std::string> inputs_as_nchw;
  std::vector<std::string> outputs_as_nchw;
  /// Each is "OLD=NEW", or else there is a new name for each endpoint, in order. Every other field
  /// uses the old names.
  std::vector<std::string> rename_inputs;
  std::vector<std::string> rename_outputs;
  bool unroll = false;
  bool optimize = true;
  /// "fp16" or "int8" makes weights smaller, at a cost in accuracy. If empty, they stay exact.
  std::string weights;
  bool dequantize = false;
  /// "inputs" makes a TFLite file's state explicit inputs and outputs. If empty, it stays inside.
  std::string state;
  /// A promise that no input or intermediate value is NaN or infinite, so nothing guards them.
  bool assume_finite = false;
  /// In ONNX, int8 weights stay signed, which overflows on x86 processors without VNNI.
  bool fast_int8 = false;
  /// --for: "onnxruntime", "tvm", "openvino", "opencv", "litert", "litert-gpu" or "micro". It
  /// implies `to`. If empty, it is the format's own runtime.
  std::string runtime;
  /// A repeated --signature, in the place of `signature`. Either may be "all".
  std::vector<std::string> signatures;
  /// In ONNX, what no standard op can do to text may be an op of onnxruntime-extensions.
  bool allow_extensions = false;
  std::vector<std::string> inputs_as_nhwc;
  std::vector<std::string> outputs_as_nhwc;
  /// "int8" or "int16x8" makes activations integers too. `convert` then needs `ranges`.
  std::string quantize;
  /// With `quantize`: "int8", "uint8" or "int16" for float endpoints. If empty, they stay float.
  std::string io;
  /// The file that the command or the Python package saved as it calibrated this model.
  std::string ranges;
};

/// An input or output of a model.
struct Endpoint {
  std::string name;
  /// As NumPy spells it; empty if an obstacle hides it.
  std::string dtype;
  /// Numbers and expressions, such as "3" and "ceil(H/32)"; no value if the rank is unknown.
  std::optional<std::vector<std::string>> shape;
  /// If `io` has made it integers, each stands for scale * (integer - zero_point).
  std::optional<double> scale;
  int64_t zero_point = 0;
};

/// In row-major order. Booleans are 0 and 1.
using Elements = std::variant<std::vector<double>, std::vector<int64_t>, std::vector<uint64_t>,
                              std::vector<std::string>>;

/// A variable that the model assigns to, and so carries from one call to the next.
struct Variable {
  std::string name;
  std::string dtype;
  /// At the first call; no value if that is unknown.
  std::optional<std::vector<int64_t>> shape;
  /// The endpoints of its old and its new value. Both are empty if it stays inside the file.
  std::string input;
  std::string output;
  /// What to feed to the first call, if the file has no default. One element stands for all.
  std::optional<Elements> start;
};

/// A layer of a Keras model.
struct LayerSummary {
  /// After those of the models that hold it, as in "base/conv1".
  std::string name;
  /// Its class, such as "Conv2D".
  std::string type;
  /// Of its first call.
  std::vector<Endpoint> outputs;
};

struct Report {
  /// "saved_model", "graphdef", "checkpoint", "tflite", "tfjs", "tfjs_layers", "keras", "onnx" or
  /// "stablehlo".
  std::string format;
  /// The signature that was used, and all that the model has.
  std::string signature;
  std::vector<std::string> signatures;
  std::vector<Endpoint> inputs;
  std::vector<Endpoint> outputs;
  /// How often each source op occurs on the way to the outputs.
  std::map<std::string, int> ops;
  /// What the user should know about the result, such as state that became an input.
  std::vector<std::string> notes;
  std::vector<Obstacle> obstacles;
  std::vector<Variable> state;
  /// Empty unless the model is made of layers.
  std::vector<LayerSummary> layers;
  /// Where the result was written, if it was.
  std::string file;
  /// If several signatures were asked for, this report is of the first, and these of the rest.
  std::vector<Report> others;
};

/// Converts the model at the path `model` and writes `output`, whole or not at all.
/// Like every function here, it throws the errors of error.h, and is safe to call from many
/// threads.
Report convert(const std::string& model, const std::string& output, const Options& options = {});

/// Converts without writing. Obstacles are returned in the report, not thrown.
Report check(const std::string& model, const Options& options = {});

/// Describes the model, with the obstacles that stand whatever the target.
Report inspect(const std::string& model, const Options& options = {});

/// A listing of the graph as tensorferry understands it, for people to read.
std::string list_graph(const std::string& model, const Options& options = {});

std::string_view version();

}  // namespace tensorferry
