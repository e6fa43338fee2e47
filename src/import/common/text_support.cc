// What a destination cannot do to text is refused at import, where a cut can be found for it. The
// nodes are known only from a whole graph, since hashing an integer leaves no string behind.
#include "import/common/text_support.h"

#include <algorithm>

#include "ir/families/text.h"

namespace tensorferry {
namespace {

constexpr const char* kNoKernels = "it works on text, which only ONNX Runtime can";
constexpr const char* kNoStandardOp = "no standard op of ONNX can do this to text";

bool converts_with_extensions(const Source& source, Options options,
                              const Destination& destination) {
  options.allow_extensions = true;
  try {
    Imported imported =
        catching_refusals([&] { return import_signature(source, options, destination); });
    if (!imported.report.obstacles.empty()) return false;
    if (destination.rehearse) {
      destination.rehearse(std::move(imported.graph), imported.report, options);
    }
    return true;
  } catch (const ConversionError&) {
    return false;
  }
}

}  // namespace

bool withhold_text_nodes(Plan& plan, const Graph& graph, const Options& options,
                         const Destination& destination) {
  const size_t before = plan.withheld.size();
  for_each_node(graph.main, [&](const Node& node) {
    if (!works_on_text(node.op)) return;
    if (!destination.works_on_text) {
      plan.withheld.try_emplace(node.origin->name, kNoKernels);
    } else if (needs_extension(node.op) && !options.allow_extensions) {
      plan.withheld.try_emplace(node.origin->name, kNoStandardOp);
    }
  });
  return plan.withheld.size() > before;
}

void advise_extensions(Imported& imported, const Source& source, const Options& options,
                       const Destination& destination) {
  std::vector<Obstacle>& obstacles = imported.report.obstacles;
  if (std::ranges::count(obstacles, kNoStandardOp, &Obstacle::reason) == 0 ||
      !converts_with_extensions(source, options, destination)) {
    return;
  }
  for (Obstacle& obstacle : obstacles) {
    if (obstacle.reason != kNoStandardOp) continue;
    obstacle.advice = "pass --allow-extensions, and run the file with onnxruntime-extensions; or " +
                      obstacle.advice;
  }
}

}  // namespace tensorferry
