#include "cli/arguments.h"

#include <CLI/CLI.hpp>
#include <vector>

#include "support/text.h"

namespace tensorferry::cli {
namespace {

constexpr const char* kMainFooter = R"(Examples:
  tensorferry convert saved_model -o model.onnx
  tensorferry inspect frozen.pb
  tensorferry check frozen.pb --to onnx
  tensorferry convert --help

Exit status: 0 done, 1 the model cannot be converted, 2 bad usage or an unreadable file.)";

constexpr const char* kConvertFooter = R"(Examples:
  tensorferry convert saved_model -o model.onnx
  tensorferry convert saved_model -o model.onnx --signature predict --opset 13
  tensorferry convert frozen.pb -o model.onnx --shape 'image=N<=8,32*h,32*w,3'
  tensorferry convert model.ckpt.meta -o model.onnx --inputs images:0 --outputs logits:0)";

constexpr const char* kInspectFooter = R"(Examples:
  tensorferry inspect saved_model
  tensorferry inspect frozen.pb --shape N,H,W,3 --json
  tensorferry inspect frozen.pb --graph)";

constexpr const char* kCheckFooter = R"(Examples:
  tensorferry check saved_model
  tensorferry check frozen.pb --to onnx --opset 13 --json)";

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

void add_model_options(CLI::App& command, Options& options) {
  add_repeatable(command, "--shape", options.shapes, kShapeHelp)->type_name("NAME=DIMS");
  add_list(command, "--inputs", options.inputs, "Tensors to take as inputs; cuts the graph there");
  add_list(command, "--outputs", options.outputs, "Tensors to give as outputs");
  command
      .add_option("--signature", options.signature,
                  "A SavedModel's signature (default: serving_default)")
      ->type_name("KEY");
  add_list(command, "--tag", options.tags, "The tags of a SavedModel's graph (default: serve)");
  command.add_option("--opset", options.opset, "The ONNX opset, 13 to 23 (default: 18)")
      ->type_name("N");
  add_list(command, "--inputs-as-nchw", options.inputs_as_nchw,
           "Inputs to take with channels first");
  add_list(command, "--outputs-as-nchw", options.outputs_as_nchw,
           "Outputs to give with channels first");
  command.add_flag("--unroll", options.unroll, "Unroll loops of known length");
  command.add_flag_callback(
      "--no-optimize", [&options] { options.optimize = false; },
      "Leave out the passes that only make the result faster");
}

CLI::App& add_command(CLI::App& app, Arguments& arguments, Command which, const std::string& name,
                      const std::string& description) {
  CLI::App& command = *app.add_subcommand(name, description);
  command.callback([&arguments, which] { arguments.command = which; });
  command.add_option("MODEL", arguments.model, "A SavedModel, a GraphDef or a TF1 checkpoint")
      ->type_name("PATH")
      ->required();
  return command;
}

void add_convert(CLI::App& app, Arguments& arguments) {
  CLI::App& command = add_command(app, arguments, Command::kConvert, "convert", "Convert a model");
  command.footer(kConvertFooter);
  command.add_option("-o,--output", arguments.output, "The file to write")
      ->type_name("OUT")
      ->required();
  command.add_option("--to", arguments.options.to, "onnx (default: from OUT's extension)")
      ->type_name("TARGET");
  add_model_options(command, arguments.options);
  command.add_flag("-q,--quiet", arguments.quiet, "Print nothing on success");
}

void add_inspect(CLI::App& app, Arguments& arguments) {
  CLI::App& command = add_command(app, arguments, Command::kInspect, "inspect",
                                  "Show a model's inputs, outputs and ops");
  command.footer(kInspectFooter);
  CLI::Option* json = command.add_flag("--json", arguments.json, "Print the report as JSON");
  command.add_flag("--graph", arguments.graph, "List the graph as tensorferry understands it")
      ->excludes(json);
  add_model_options(command, arguments.options);
}

void add_check(CLI::App& app, Arguments& arguments) {
  CLI::App& command = add_command(app, arguments, Command::kCheck, "check",
                                  "Convert without writing, and list every obstacle");
  command.footer(kCheckFooter);
  command.add_option("--to", arguments.options.to, "onnx (the default)")->type_name("TARGET");
  command.add_flag("--json", arguments.json, "Print the report as JSON");
  add_model_options(command, arguments.options);
  command.add_flag("-q,--quiet", arguments.quiet, "Print nothing on success");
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

}  // namespace

Arguments parse_arguments(int argc, const char* const* argv) {
  Arguments arguments;
  CLI::App app("Converts TensorFlow models to ONNX, exactly, without TensorFlow.", "tensorferry");
  app.set_help_flag("-h,--help", "Show this help");
  app.set_version_flag("--version", "tensorferry " + std::string(version()));
  app.require_subcommand(0, 1);
  app.footer(kMainFooter);
  add_convert(app, arguments);
  add_inspect(app, arguments);
  add_check(app, arguments);

  if (argc > 1 && argv[1][0] != '-') reject_unknown_command(app, argv[1]);
  try {
    app.parse(argc, argv);
  } catch (const CLI::CallForHelp&) {
    return {.text = app.help()};
  } catch (const CLI::CallForVersion& request) {
    return {.text = std::string(request.what()) + "\n"};
  } catch (const CLI::ParseError& error) {
    throw UsageError(error.what() + help_hint(app));
  }
  if (app.get_subcommands().empty()) {
    throw UsageError("a command is required\n\n" + std::string(trim(app.help())));
  }
  if (arguments.command == Command::kCheck && arguments.options.to.empty()) {
    arguments.options.to = "onnx";
  }
  return arguments;
}

}  // namespace tensorferry::cli
