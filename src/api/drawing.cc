#include "api/drawing.h"

#include "api/compiler.h"
#include "api/readers.h"
#include "import/common/module.h"
#include "import/common/signature_options.h"
#include "support/files.h"
#include "support/progress.h"
#include "xla/xla.h"

namespace tensorferry {
namespace {

Report report_to_draw(const std::string& model, const Source& source, const Options& given,
                      const Options& signature) {
  if (signature.to == xla::kTarget) return check(model, given);
  if (signature.to.empty()) {
    return import_module(source, {signature}, destination_for(signature)).reports.front();
  }
  const Compiler compiler(given, std::nullopt, Compiler::kToCheck);
  return compiler.compile(source, compiler.signatures_of(source)).reports.front();
}

}  // namespace

Drawing draw(const std::string& model, const Options& options) {
  return watching_sources([&] {
    const Options settled = settle_runtime(options);
    const Destination destination = destination_for(settled);
    const auto source = open_source(model, options);
    const std::vector<Options> signatures = options_by_signature(*source, settled, destination);
    if (signatures.size() > 1) {
      throw UsageError("a picture shows one signature; give --signature just one key");
    }
    Drawing drawing{report_to_draw(model, *source, options, signatures.front())};
    report_progress("drawing", 0.8);
    drawing.picture = catching_refusals([&] {
      return draw_signature(*source, signatures.front(), destination, drawing.report.obstacles);
    });
    return drawing;
  });
}

}  // namespace tensorferry
