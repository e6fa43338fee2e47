#include "import/common/module.h"

#include "import/common/report.h"
#include "import/common/text_support.h"

namespace tensorferry {
namespace {

/// One signature may only read what another changes, so all are imported again until none finds a
/// variable that the others did not know of.
std::vector<Imported> import_together(const Source& source, const std::vector<Options>& signatures,
                                      const Destination& destination) {
  std::vector<Imported> all;
  StatePlan shared;
  StatePlan before;
  do {
    before = shared;
    all.clear();
    for (const Options& options : signatures) {
      all.push_back(import_signature(source, options, destination,
                                     signatures.size() > 1 ? &shared : nullptr));
    }
  } while (shared != before);
  return all;
}

}  // namespace

ImportedModule import_module(const Source& source, const std::vector<Options>& signatures,
                             const Destination& destination) {
  std::vector<Imported> all =
      catching_refusals([&] { return import_together(source, signatures, destination); });
  ImportedModule result;
  for (size_t i = 0; i < all.size(); ++i) {
    auto& [graph, report, plan, cuts] = all[i];
    advise_cuts(all[i], source, signatures[i], destination);
    advise_extensions(all[i], source, signatures[i], destination);
    describe_state(all[i], signatures[i], destination);
    rename_endpoints(graph, report, signatures[i]);
    result.module.functions.push_back({report.signature, std::move(graph)});
    result.reports.push_back(std::move(report));
    result.plans.push_back(std::move(plan));
  }
  return result;
}

}  // namespace tensorferry
