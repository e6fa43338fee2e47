#include "cli/arguments.h"

#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <utility>
#include <vector>

#include "cli/completion.h"
#include "cli/tf2onnx_flags.h"
#include "formats/common/c_array.h"
#include "support/os/program.h"
#include "support/text.h"

namespace tensorferry::cli {
namespace {

constexpr const char* kMainFooter = R"(Examples:
  tensorferry convert saved_model -o model.onnx
  tensorferry inspect frozen.pb
  tensorferry check frozen.pb --to onnx
  tensorferry verify saved_model model.onnx
  tensorferry convert --help

Exit status: 0 done, 1 the model cannot be converted or the results differ,
2 bad usage or an unreadable file.)";

constexpr const char* kConvertFooter = R"(Examples:
  tensorferry convert saved_model -o model.onnx
  tensorferry convert saved_model -o model.onnx --signature predict --opset 13
  tensorferry convert model.keras -o model.onnx --verify
  tensorferry convert frozen.pb -o model.onnx --shape 'image=N<=8,32*h,32*w,3'
  tensorferry convert saved_model -o model.tflite --for litert-gpu
  tensorferry convert model.keras -o model.tflite --quantize int8 --data samples.npz
  tensorferry convert model.ckpt.meta -o model.onnx --inputs images:0 --outputs logits:0
  tensorferry convert *.keras --output-dir converted --to tflite --json

The flags of tf2onnx, such as --saved-model and --signature_def, are accepted too.)";

constexpr const char* kInspectFooter = R"(Examples:
  tensorferry inspect saved_model
  tensorferry inspect frozen.pb --shape N,H,W,3 --json
  tensorferry inspect frozen.pb --graph
  tensorferry inspect frozen.pb --html > graph.html)";

constexpr const char* kCheckFooter = R"(Examples:
  tensorferry check saved_model
  tensorferry check frozen.pb --to onnx --opset 13 --json)";

constexpr const char* kVerifyFooter = R"(Examples:
  tensorferry verify saved_model model.onnx
  tensorferry verify frozen.pb model.onnx --shape 1,224,224,3 --json
  tensorferry verify model.keras model.onnx --data samples.npz

It needs TensorFlow and ONNX Runtime: pip install 'tensorferry[verify]'.)";

constexpr const char* kCompletionFooter = R"(Examples:
  source <(tensorferry completion bash)    # in ~/.bashrc
  source <(tensorferry completion zsh)     # in ~/.zshrc, after compinit
  tensorferry completion fish | source     # in ~/.config/fish/config.fish)";

constexpr const char* kShapeHelp =
    "An input's shape, such as x=N,32*h,32*w,3; repeat it for each input.\n"
    "A dimension is a number, a name, a multiple (32*h) or a bounded\n"
    "name (N<=128). One name in two places means equal sizes. 'x=' is a\n"
    "scalar. 'NAME=' may be left out if there is one input";

// Each occurrence takes one word, so that MODEL may follow it.
CLI::Option* add_repeatable(CLI::App& command, const std::string& flag,
                            std::vector<std::string>& values, const std::string& help) {
  return command.add_option(flag, values, help)->allow_extra_args(false);
}

void add_list(CLI::App& command, const std::string& flag, std::vector<std::string>& values,
              const std::string& help) {
  add_repeatable(command, flag, values, help)->delimiter(',')->type_name("A,B");
}

void add_model_options(CLI::App& command, Arguments& arguments) {
  Options& options = arguments.options;
  add_repeatable(command, "--shape", options.shapes, kShapeHelp)->type_name("NAME=DIMS");
  // Split later, since a name may be followed by a shape with commas of its own.
  add_repeatable(command, "--inputs", options.inputs,
                 "Tensors to take as inputs; cuts the graph there")
      ->type_name("A,B");
  add_list(command, "--outputs", options.outputs, "Tensors to give as outputs");
  add_repeatable(command, "--signature", options.signatures,
                 "The model's signature (default: serving_default). Repeat it, or\n"
                 "give all, for one TFLite file with each, or else a file for each")
      ->type_name("KEY");
  add_list(command, "--tag", options.tags,
           "The tags of a SavedModel's graph (default: serve), or a model of a .task");
  add_list(command, "--inputs-as-nchw", options.inputs_as_nchw,
           "Inputs to take with channels first");
  add_list(command, "--outputs-as-nchw", options.outputs_as_nchw,
           "Outputs to give with channels first");
  add_list(command, "--inputs-as-nhwc", options.inputs_as_nhwc,
           "Inputs with channels first, to take with channels last");
  add_list(command, "--outputs-as-nhwc", options.outputs_as_nhwc,
           "Outputs with channels first, to give with channels last");
  add_list(command, "--rename-inputs", options.rename_inputs,
           "New names, as OLD=NEW or one for each input in order");
  add_list(command, "--rename-outputs", options.rename_outputs, "The same for outputs");
  command.add_flag("--trust-code", arguments.trust_code,
                   "Have Keras load a file that needs it, and run the code that it holds");
  command
      .add_option("--custom-objects", arguments.custom_objects,
                  "A Python file with a Keras model's own classes and functions")
      ->type_name("FILE.py")
      ->needs("--trust-code");
  command.add_flag("--dequantize", options.dequantize,
                   "Make a float model of a quantized TFLite one");
  command
      .add_option("--state", options.state,
                  "inputs: state is fed and returned, as in ONNX (default: inside a TFLite file)")
      ->type_name("WHERE");
  command.add_flag("--assume-finite", options.assume_finite,
                   "Promise that no value is NaN or infinite, and leave out their guards");
  command.add_flag("--fast-int8", options.fast_int8,
                   "Signed int8 weights in ONNX: faster, but wrong on x86 without VNNI");
  command.add_flag("--allow-extensions", options.allow_extensions,
                   "In ONNX, use onnxruntime-extensions for what no standard op does to text");
  command.add_flag("--unroll", options.unroll, "Unroll loops of known length");
  command.add_flag_callback(
      "--no-optimize", [&options] { options.optimize = false; },
      "Leave out the passes that only make the result faster");
}

void add_opset(CLI::App& command, Options& options) {
  command.add_option("--opset", options.opset, "The ONNX opset, 13 to 28 (default: 18)")
      ->type_name("N");
}

void add_runtime(CLI::App& command, Options& options) {
  command
      .add_option("--for", options.runtime,
                  "The runtime, which implies the target: onnxruntime, tvm, openvino,\n"
                  "opencv, litert, litert-gpu or micro")
      ->type_name("RUNTIME");
}

void add_weights(CLI::App& command, Options& options) {
  command
      .add_option("--weights", options.weights,
                  "fp16 or int8: a smaller file, at a cost in accuracy (default: exact)")
      ->type_name("FORMAT");
}

void add_quantization(CLI::App& command, Options& options) {
  command
      .add_option("--quantize", options.quantize,
                  "int8 or int16x8: integer activations and weights, at a cost in accuracy")
      ->type_name("SCHEME");
  command
      .add_option("--io", options.io,
                  "int8, uint8 or int16: quantized inputs and outputs (default: float)")
      ->type_name("DTYPE");
  command
      .add_option("--ranges", options.ranges,
                  "The calibration: saved here with --data, and read from here without")
      ->type_name("FILE");
}

void add_calibration(CLI::App& command, CalibrationArguments& calibration) {
  command
      .add_option("--data", calibration.data,
                  "Samples to calibrate on: an .npz or .npy file, or a folder of those")
      ->type_name("PATH")
      ->needs("--quantize");
  command
      .add_option("--max-error", calibration.max_error,
                  "Keep layers in 16 bits or float until the outputs' relative error\n"
                  "is at most this, such as 0.01")
      ->type_name("X")
      ->needs("--data");
}

CLI::App& add_command(CLI::App& app, Arguments& arguments, Command which, const std::string& name,
                      const std::string& description) {
  CLI::App& command = *app.add_subcommand(name, description);
  command.callback([&arguments, which] { arguments.command = which; });
  command
      .add_option("MODEL", arguments.model,
                  "A SavedModel, GraphDef or TF1 checkpoint, or a Keras, TFLite, .task,\n"
                  "TF.js, JAX, StableHLO or ONNX file")
      ->type_name("PATH")
      ->required(which != Command::kConvert);
  return command;
}

void add_convert(CLI::App& app, Arguments& arguments, Tf2onnxFlags& tf2onnx) {
  CLI::App& command = add_command(app, arguments, Command::kConvert, "convert", "Convert a model");
  command.footer(kConvertFooter);
  command
      .add_option("-o,--output", arguments.output,
                  "The file to write, - for standard output, or for xla the folder.\n"
                  "NAME.cc is an array for micro, and gets NAME.h beside it")
      ->type_name("OUT");
  command
      .add_option("--output-dir", arguments.output_dir,
                  "The folder for the results of one or more models, each called after\n"
                  "its model. They are ONNX unless --to or --for says otherwise")
      ->type_name("DIR")
      ->excludes("--output");
  command.add_option("MORE", arguments.more_models, "Further models, with --output-dir")
      ->type_name("PATH");
  command
      .add_option("--to", arguments.options.to,
                  "onnx, tflite, stablehlo or xla (default: from OUT's extension)")
      ->type_name("TARGET");
  add_runtime(command, arguments.options);
  add_opset(command, arguments.options);
  add_weights(command, arguments.options);
  add_quantization(command, arguments.options);
  add_calibration(command, arguments.calibration);
  add_model_options(command, arguments);
  command.add_flag_callback(
      "--verify", [&arguments] { arguments.verify.emplace(); },
      "Then run both models and compare them");
  command.add_flag("--json", arguments.json, "Print the report as JSON");
  tf2onnx.add_to(command);
  command.add_flag("-q,--quiet", arguments.quiet, "Print nothing on success");
}

CLI::Option* add_html(CLI::App& command, Arguments& arguments) {
  return command.add_flag("--html", arguments.html, "Print a page with a picture of the graph")
      ->excludes("--json");
}

void add_inspect(CLI::App& app, Arguments& arguments) {
  CLI::App& command = add_command(app, arguments, Command::kInspect, "inspect",
                                  "Show a model's inputs, outputs and ops");
  command.footer(kInspectFooter);
  CLI::Option* json = command.add_flag("--json", arguments.json, "Print the report as JSON");
  command.add_flag("--graph", arguments.graph, "List the graph as tensorferry understands it")
      ->excludes(json);
  add_html(command, arguments)->excludes("--graph");
  add_opset(command, arguments.options);
  add_model_options(command, arguments);
}

void add_check(CLI::App& app, Arguments& arguments) {
  CLI::App& command = add_command(app, arguments, Command::kCheck, "check",
                                  "Convert without writing, and list every obstacle");
  command.footer(kCheckFooter);
  command.add_option("--to", arguments.options.to, "onnx (the default), tflite, stablehlo or xla")
      ->type_name("TARGET");
  add_runtime(command, arguments.options);
  command.add_flag("--json", arguments.json, "Print the report as JSON");
  add_html(command, arguments);
  add_opset(command, arguments.options);
  add_weights(command, arguments.options);
  add_quantization(command, arguments.options);
  add_model_options(command, arguments);
  command.add_flag("-q,--quiet", arguments.quiet, "Print nothing on success");
}

void add_verify(CLI::App& app, Arguments& arguments, VerifyArguments& verify) {
  CLI::App& command = add_command(app, arguments, Command::kVerify, "verify",
                                  "Run a model and its conversion, and compare the results");
  command.footer(kVerifyFooter);
  command
      .add_option("CONVERTED", arguments.output,
                  "An ONNX or TFLite file from any converter, or our StableHLO")
      ->type_name("PATH")
      ->required();
  add_runtime(command, arguments.options);
  command.add_option("--data", verify.data, "An .npz file with an array for each input")
      ->type_name("FILE");
  command.add_option("--seed", verify.seed, "The seed of the made-up inputs (default: 0)")
      ->type_name("N");
  command.add_option("--rtol", verify.rtol, "The relative tolerance (default: 1e-3)")
      ->type_name("X");
  command
      .add_option("--atol", verify.atol,
                  "The absolute tolerance (default: rtol/10 of the output's peak)")
      ->type_name("X");
  command.add_flag("--json", arguments.json, "Print the result as JSON");
  add_model_options(command, arguments);
  command.add_flag("-q,--quiet", arguments.quiet, "Print only warnings on success");
}

CLI::App& add_completion(CLI::App& app, std::string& shell) {
  CLI::App& command = *app.add_subcommand("completion", "Print a script for a shell's Tab key");
  command.footer(kCompletionFooter);
  command.add_option("SHELL", shell, "bash, zsh or fish: the shell that will read it")
      ->type_name("NAME")
      ->required();
  return command;
}

// CLI11 would say only that a command is required.
void reject_unknown_command(const CLI::App& app, const std::string& word) {
  std::vector<std::string> commands;
  for (const CLI::App* command : app.get_subcommands({})) {
    if (command->get_name() == word) return;
    commands.push_back(command->get_name());
  }
  throw UsageError("unknown command '" + word + "'" + suggestion(word, commands) +
                   "\nThe commands are " + join(commands) + ".");
}

std::string help_hint(const CLI::App& app) {
  const std::vector<CLI::App*> chosen = app.get_subcommands();
  const std::string command = chosen.empty() ? "" : " " + chosen.front()->get_name();
  return "\nSee 'tensorferry" + command + " --help'.";
}

std::string flag_suggestion(const CLI::App& app) {
  for (const CLI::App* command : app.get_subcommands()) {
    std::vector<std::string> flags;
    for (const CLI::Option* option : command->get_options()) {
      for (const std::string& name : option->get_lnames()) flags.push_back("--" + name);
    }
    for (const std::string& word : command->remaining()) {
      if (word.starts_with("--")) return suggestion(word.substr(0, word.find('=')), flags);
    }
  }
  return "";
}

void require_streamable(const Arguments& arguments) {
  if (arguments.options.to == "xla") {
    throw UsageError(
        "--to xla writes a folder, which cannot go to standard output; give -o a path");
  }
  if (arguments.json) {
    throw UsageError("--json and the model cannot share standard output; give -o a path");
  }
  if (arguments.verify) {
    throw UsageError("--verify cannot read back from standard output; give -o a path");
  }
  if (os::is_terminal(stdout)) {
    throw UsageError("-o - would write the model to a terminal; redirect it, or give -o a path");
  }
}

void require_outputs(const Arguments& arguments, const std::string& hint) {
  if (arguments.output.empty() && arguments.output_dir.empty()) {
    throw UsageError("--output is required, or --output-dir" + hint);
  }
  if (arguments.output == kStandardOutput) require_streamable(arguments);
  if (arguments.more_models.empty()) return;
  if (arguments.output_dir.empty()) {
    throw UsageError(
        fmt::format("-o takes one model, but there is '{}' beside '{}'; for several, "
                    "give --output-dir",
                    arguments.more_models.front(), arguments.model));
  }
  if (!arguments.calibration.data.empty() || !arguments.options.ranges.empty()) {
    throw UsageError("--data and --ranges belong to one model; convert each by itself");
  }
}

}  // namespace

Arguments parse_arguments(int argc, const char* const* argv) {
  Arguments arguments;
  CLI::App app(
      "Converts TensorFlow, Keras, TFLite, JAX and ONNX models to ONNX, TFLite or StableHLO,\n"
      "exactly, and with no framework installed.",
      "tensorferry");
  app.allow_windows_style_options(false);  // A path may begin with a slash there too.
  app.set_help_flag("-h,--help", "Show this help");
  app.set_version_flag("--version", "tensorferry " + std::string(version()));
  app.require_subcommand(0, 1);
  app.footer(kMainFooter);
  Tf2onnxFlags tf2onnx(arguments);
  VerifyArguments verify;
  add_convert(app, arguments, tf2onnx);
  add_inspect(app, arguments);
  add_check(app, arguments);
  add_verify(app, arguments, verify);
  std::string shell;
  const CLI::App& completion = add_completion(app, shell);

  if (argc > 1 && argv[1][0] != '-') reject_unknown_command(app, argv[1]);
  try {
    app.parse(argc, argv);
  } catch (const CLI::CallForHelp&) {
    return {.text = app.help()};
  } catch (const CLI::CallForVersion& request) {
    return {.text = std::string(request.what()) + "\n"};
  } catch (const CLI::ExtrasError& error) {
    throw UsageError(error.what() + flag_suggestion(app) + help_hint(app));
  } catch (const CLI::ParseError& error) {
    throw UsageError(error.what() + help_hint(app));
  }
  if (app.get_subcommands().empty()) {
    throw UsageError("a command is required\n\n" + std::string(trim(app.help())));
  }
  if (completion.parsed()) return {.text = completion_script(app, shell)};
  tf2onnx.apply();
  if (arguments.model.empty()) throw UsageError("MODEL is required" + help_hint(app));
  if (arguments.command == Command::kConvert) require_outputs(arguments, help_hint(app));
  if (arguments.command == Command::kVerify) arguments.verify = verify;
  if (arguments.verify && is_cpp_source(arguments.output)) {
    throw UsageError(
        "a C++ array cannot be verified; -o model.tflite --for micro --verify checks the same "
        "bytes");
  }
  Options& options = arguments.options;
  if (arguments.verify && !options.quantize.empty()) {
    throw UsageError(
        "--verify asks for equal results, which --quantize gives up; --data measures the error, "
        "and --max-error bounds it");
  }
  if (options.signature.empty() && options.signatures.size() == 1) {
    options.signature = std::exchange(options.signatures, {}).front();
  }
  if (arguments.command == Command::kCheck && options.to.empty() && options.runtime.empty()) {
    options.to = "onnx";
  }
  return arguments;
}

}  // namespace tensorferry::cli
