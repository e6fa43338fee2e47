// The private module tensorferry._native. Paths are bytes; options and reports are JSON, as the
// command spells them. _native.pyi gives the types.
#include <nanobind/nanobind.h>
#include <nanobind/stl/string.h>

#include <algorithm>

#include "api/calibrating.h"
#include "api/pipeline.h"
#include "api/writers.h"
#include "cli/handover.h"
#include "cli/report_json.h"
#include "formats/keras/model.h"
#include "shape/shape_spec.h"
#include "xla/xla.h"

namespace tensorferry {
namespace {

namespace nb = nanobind;
using cli::Json;

std::string text_of(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }
nb::bytes bytes_of(std::string_view text) { return nb::bytes(text.data(), text.size()); }

/// Runs `work` on the model and the options without the GIL, and gives its JSON as text.
template <typename Work>
std::string run(const nb::bytes& model, const std::string& options, const Work& work) {
  const std::string path = text_of(model);
  const nb::gil_scoped_release released;
  return cli::json_text(work(path, cli::options_from_json(Json::parse(options))));
}

template <Report (*Describe)(const std::string&, const Options&)>
std::string report_on(const nb::bytes& model, const std::string& options) {
  return run(model, options, [](const std::string& path, const Options& parsed) {
    return cli::report_json(Describe(path, parsed));
  });
}

std::string to_file(const nb::bytes& model, const nb::bytes& output, const std::string& options,
                    int64_t largest_message) {
  return run(model, options, [&, to = text_of(output)](const auto& path, const Options& parsed) {
    return cli::report_json(convert_to_file(path, to, parsed, largest_message));
  });
}

/// The report, and then the content of each file.
nb::tuple to_bytes(const nb::bytes& model, const std::string& options, int64_t largest_message) {
  std::vector<std::string> contents;
  const auto open = [&](size_t count) {
    contents.resize(count);
    std::vector<ByteSink> sinks;
    for (std::string& content : contents) {
      sinks.emplace_back([&content](std::string_view piece) { content += piece; });
    }
    return sinks;
  };
  nb::list results;
  results.append(run(model, options, [&](const auto& path, const Options& parsed) {
    return cli::report_json(convert_to_sinks(path, parsed, open, largest_message));
  }));
  for (const std::string& content : contents) results.append(bytes_of(content));
  return nb::tuple(results);
}

Json encoded_json(const EncodedInput& input) {
  Json parts = Json::array();
  for (const DecodedPart& part : input.parts) {
    parts.push_back({{"role", part.role}, {"feature", part.feature}, {"tensor", part.tensor}});
  }
  return {{"tensor", input.tensor}, {"rank", input.rank}, {"parts", parts}};
}

/// The facts of each signature, and the files that all share.
nb::tuple source_map(const nb::bytes& model, const std::string& options) {
  std::vector<SourceMap> maps;
  const std::string facts = run(model, options, [&](const auto& path, const Options& parsed) {
    maps = map_source(path, parsed);
    Json all = Json::array();
    for (const SourceMap& map : maps) {
      Json encoded = Json::array();
      std::ranges::transform(map.encoded_inputs, std::back_inserter(encoded), encoded_json);
      all.push_back({{"report", cli::report_json(map.report)},
                     {"tags", map.tags},
                     {"inputs", map.inputs},
                     {"outputs", map.outputs},
                     {"encoded", encoded}});
    }
    return all;
  });
  return nb::make_tuple(facts, bytes_of(maps.front().graph_file),
                        bytes_of(maps.front().checkpoint));
}

/// The options of each signature, and the file beside `output` that it gets if it gets its own.
nb::tuple by_signature(const nb::bytes& model, const nb::bytes& output,
                       const std::string& options) {
  std::vector<Options> signatures;
  const std::string text = run(model, options, [&](const auto& path, const Options& parsed) {
    signatures = split_by_signature(path, parsed);
    Json all = Json::array();
    std::ranges::transform(signatures, std::back_inserter(all), cli::options_json);
    return all;
  });
  nb::list files;
  for (const std::string& file : paths_by_signature(text_of(output), signatures)) {
    files.append(bytes_of(file));
  }
  return nb::make_tuple(text, files);
}

/// An empty `output` stands for none.
std::string quantizable_options(const nb::bytes& model, const nb::bytes& output,
                                const nb::bytes& data, const std::string& options) {
  const std::string samples = text_of(data);
  return run(model, options, [&, to = text_of(output)](const auto& path, const Options& parsed) {
    const auto file = to.empty() ? std::nullopt : std::optional(to);
    return cli::options_json(require_quantizable(path, file, samples, parsed));
  });
}

std::string probes(const nb::bytes& model, const nb::bytes& folder, const std::string& options) {
  return run(model, options, [in = text_of(folder)](const auto& path, const Options& parsed) {
    return Json::parse(write_probes(path, parsed, in));
  });
}

/// The first holds the config. The reader has found them sound, and the model's own.
nb::list keras_files(const nb::bytes& model) {
  nb::list files;
  for (const std::string& file : keras::read_model(text_of(model)).files)
    files.append(bytes_of(file));
  return files;
}

nb::tuple patch_for_xla(const nb::bytes& graph_def, bool assumes_finite) {
  const xla::PatchedGraph patched =
      xla::patch_graph({graph_def.c_str(), graph_def.size()}, assumes_finite);
  const auto report = [](const std::vector<Obstacle>& obstacles) {
    return cli::json_text(cli::report_json({.obstacles = obstacles}));
  };
  return nb::make_tuple(bytes_of(patched.serialized), report(patched.wrong),
                        report(patched.wrong_if_bounded), report(patched.failing_if_bounded));
}

/// The sizes that a --shape fixes, with null for the others.
std::string fixed_sizes(const std::string& shape) {
  Json sizes = Json::array();
  for (const auto& size : parse_shape_spec(shape).sizes) {
    sizes.push_back(size && size->symbol.empty() ? Json(size->number) : Json());
  }
  return sizes.dump();
}

/// The axes that a --shape gives a bound.
std::string bounded_axes(const std::string& shape) {
  const SizeSpecs sizes = parse_shape_spec(shape).sizes;
  Json axes = Json::array();
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    if (sizes[axis] && sizes[axis]->symbol_bound != Bounds::kNoUpper) axes.push_back(axis);
  }
  return axes.dump();
}

template <typename... Details>
void set_error(const char* type_name, const Error& error, const Details&... details) {
  const nb::object type = nb::module_::import_("tensorferry._errors").attr(type_name);
  const nb::object message = bytes_of(error.what()).attr("decode")("utf-8", "backslashreplace");
  PyErr_SetObject(type.ptr(), type(message, details...).ptr());
}

void translate_error(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const ConversionError& error) {
    const std::string report = cli::json_text(cli::report_json({.obstacles = error.obstacles()}));
    const nb::object parse = nb::module_::import_("tensorferry._report").attr("parse_report");
    set_error("ConversionError", error, nb::object(parse(report).attr("obstacles")));
  } catch (const UsageError& error) {
    set_error("UsageError", error);
  } catch (const FileError& error) {
    set_error("FileError", error);
  } catch (const std::logic_error& error) {
    // As an IndexError or a ValueError, it would look like the caller's mistake.
    PyErr_Format(PyExc_RuntimeError, "internal error: %s; this is a bug in tensorferry",
                 error.what());
  }
}

}  // namespace
}  // namespace tensorferry

NB_MODULE(_native, module) {
  using namespace tensorferry;
  nb::register_exception_translator(translate_error);
  module.attr("version") = std::string(version());
  const auto largest_message = nb::arg("largest_message") = kLargestMessage;
  module.def("convert_to_file", to_file, nb::arg(), nb::arg(), nb::arg(), largest_message);
  module.def("convert_to_bytes", to_bytes, nb::arg(), nb::arg(), largest_message);
  module.def("inspect", report_on<inspect>);
  module.def("check", report_on<check>);
  module.def("source_map", source_map);
  module.def("by_signature", by_signature);
  module.def("require_quantizable", quantizable_options);
  module.def("write_probes", probes);
  module.def("patch_for_xla", patch_for_xla);
  module.def("fixed_sizes", fixed_sizes);
  module.def("bounded_axes", bounded_axes);
  module.def("is_keras_file", [](const nb::bytes& path) { return keras::is_model(text_of(path)); });
  module.def(
      "goes_to_keras",
      [](const nb::bytes& path, const std::string& target, bool to_run, bool trust_code,
         bool python_options) {
        return cli::goes_to_keras(text_of(path), {target, to_run, trust_code, python_options});
      },
      nb::arg(), nb::arg("target") = "", nb::arg("to_run") = false, nb::arg("trust_code") = false,
      nb::arg("python_options") = false);
  module.def("keras_files", keras_files);
}
