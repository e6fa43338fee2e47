#include "import/tflite/metadata.h"

#include <algorithm>

#include "formats/common/archive.h"
#include "formats/tflite/task_metadata.h"
#include "import/tflite/numbers.h"
#include "ir/axes.h"

namespace tensorferry::tflite {
namespace {

std::vector<std::pair<std::string, Bytes>> packed_files(const Bytes& content) {
  if (!ends_in_archive(content.view())) return {};
  Allowance allowance(content.size());
  const Archive archive(content, allowance);
  std::vector<std::pair<std::string, Bytes>> files;
  for (const std::string& name : archive.names()) {
    files.emplace_back(name, archive.find(name).value_or(Bytes()));
  }
  return files;
}

/// The place of each endpoint among `own`, unless it is another tensor, or has another form.
template <typename Planned>
Ints places_among(const Ints& own, const std::vector<Planned>& endpoints, const Dataflow& flow,
                  const std::vector<std::string>& transposed, bool dequantizes) {
  Ints places;
  for (const Planned& endpoint : endpoints) {
    const auto link = flow.by_path.find(endpoint.tensor);
    const auto is_it = [&](const std::string& name) {
      return name == endpoint.name || name + ":0" == endpoint.name;
    };
    const bool is_as_it_was = link != flow.by_path.end() &&
                              std::ranges::none_of(transposed, is_it) &&
                              !(dequantizes && is_quantized(flow.tensor_of(link->second)));
    const auto found =
        is_as_it_was ? std::ranges::find(own, flow.place_of(link->second)) : own.end();
    places.push_back(found == own.end() ? -1 : found - own.begin());
  }
  return places;
}

}  // namespace

StoredMetadata::StoredMetadata(const StoredModel& model, std::vector<std::string>& notes)
    : model_(model) {
  for (const auto& [name, content] : model.metadata) {
    if (!is_reserved_entry(name)) lasting_.properties.emplace_back(name, content.view());
    if (name != "TFLITE_METADATA") continue;
    try {
      task_metadata_for(content.view(), {});
      task_entry_ = content;
    } catch (const Damage& damage) {
      notes.push_back(fmt::format("the model's metadata is left behind, as it cannot be read: {}",
                                  damage.what()));
    }
  }
  try {
    lasting_.files = packed_files(model.content);
  } catch (const FileError& error) {
    notes.push_back(
        fmt::format("the files that are packed into the model are left behind, as their archive "
                    "cannot be read: {}",
                    error.what()));
  }
}

Metadata StoredMetadata::for_result(const Dataflow& flow, const Plan& plan,
                                    const Options& options) const {
  Metadata metadata = lasting_;
  if (!task_entry_) return metadata;
  // It describes the first subgraph.
  const StoredSubgraph none;
  const StoredSubgraph& own = flow.subgraph == model_.subgraphs.data() ? *flow.subgraph : none;
  EndpointPlaces places{
      places_among(own.inputs, plan.inputs, flow,
                   chain(options.inputs_as_nchw, options.inputs_as_nhwc), options.dequantize),
      places_among(own.outputs, plan.outputs, flow,
                   chain(options.outputs_as_nchw, options.outputs_as_nhwc), options.dequantize)};
  if (!options.state.empty())
    places.inputs.resize(places.inputs.size() + plan.state.variables.size(), -1);
  metadata.task = task_metadata_for(task_entry_->view(), places);
  return metadata;
}

}  // namespace tensorferry::tflite
