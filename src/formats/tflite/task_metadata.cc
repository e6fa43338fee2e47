#include "formats/tflite/task_metadata.h"

#include <algorithm>
#include <cstring>

#include "formats/common/damage.h"
#include "formats/common/json.h"
#include "formats/tflite/tensor_reader.h"
#include "ir/axes.h"

namespace tensorferry::tflite {
namespace {

constexpr int kSubgraphsSlot = 3;
enum EndpointsSlot {
  kInputsSlot = 2,
  kOutputsSlot,
  kInputGroupsSlot = 7,
  kOutputGroupsSlot,
  kCustomSlot
};
constexpr size_t kOffsetSize = sizeof(uint32_t);

/// Gives the fields the names that they have in the JSON of TFLite's own tools.
class Describer {
 public:
  explicit Describer(std::string_view entry) : entry_(entry), budget_(entry.size()) {}

  Json model(const FlatTable& table) {
    return without_nulls({{"name", text(table, 0)},
                          {"description", text(table, 1)},
                          {"version", text(table, 2)},
                          {"subgraph_metadata", list(table, kSubgraphsSlot, &Describer::subgraph)},
                          {"author", text(table, 4)},
                          {"license", text(table, 5)},
                          {"associated_files", files(table, 6)},
                          {"min_parser_version", text(table, 7)}});
  }

 private:
  static Json without_nulls(Json object) {
    std::erase_if(object.get_ref<Json::object_t&>(),
                  [](const auto& field) { return field.second.is_null(); });
    return object;
  }

  static Json choice(const FlatTable& table, int slot, const std::vector<const char*>& names) {
    const int number = table.choice(slot);
    return number < std::ssize(names) ? Json(names[number]) : Json(number);
  }

  Json text(const FlatTable& table, int slot) {
    return table.has(slot) ? Json(budget_.counted(table.bytes(slot))) : Json();
  }
  Json reals(const FlatTable& table, int slot) {
    return table.has(slot) ? Json(budget_.counted(table.reals(slot))) : Json();
  }
  Json texts(const FlatTable& table, int slot) {
    Json all;
    const std::string_view offsets = budget_.counted(table.bytes(slot, kOffsetSize));
    for (size_t i = 0; i < offsets.size(); i += kOffsetSize) {
      const uint64_t start = offsets.data() - entry_.data() + i + load<uint32_t>(offsets, i);
      all.push_back(budget_.counted(
          checked_span(entry_, start + kOffsetSize, load<uint32_t>(entry_, start))));
    }
    return all;
  }
  Json list(const FlatTable& table, int slot, Json (Describer::*describe)(const FlatTable&)) {
    Json all;
    for (const FlatTable& each : budget_.counted(table.tables(slot))) {
      all.push_back(without_nulls((this->*describe)(each)));
    }
    return all;
  }
  Json files(const FlatTable& table, int slot) { return list(table, slot, &Describer::file); }

  Json file(const FlatTable& table) {
    return {{"name", text(table, 0)},
            {"description", text(table, 1)},
            {"type", choice(table, 2,
                            {"UNKNOWN", "DESCRIPTIONS", "TENSOR_AXIS_LABELS", "TENSOR_VALUE_LABELS",
                             "TENSOR_AXIS_SCORE_CALIBRATION", "VOCABULARY", "SCANN_INDEX_FILE"})},
            {"locale", text(table, 3)},
            {"version", text(table, 4)}};
  }

  Json subgraph(const FlatTable& table) {
    return {{"name", text(table, 0)},
            {"description", text(table, 1)},
            {"input_tensor_metadata", list(table, kInputsSlot, &Describer::tensor)},
            {"output_tensor_metadata", list(table, kOutputsSlot, &Describer::tensor)},
            {"associated_files", files(table, 4)},
            {"input_process_units", list(table, 5, &Describer::process)},
            {"output_process_units", list(table, 6, &Describer::process)},
            {"input_tensor_groups", list(table, kInputGroupsSlot, &Describer::group)},
            {"output_tensor_groups", list(table, kOutputGroupsSlot, &Describer::group)},
            {"custom_metadata", list(table, kCustomSlot, &Describer::custom)}};
  }

  Json group(const FlatTable& table) {
    return {{"name", text(table, 0)}, {"tensor_names", texts(table, 1)}};
  }

  Json custom(const FlatTable& table) {
    const std::string_view data = budget_.counted(table.bytes(1));
    return {{"name", text(table, 0)}, {"data", std::vector<uint8_t>(data.begin(), data.end())}};
  }

  Json tensor(const FlatTable& table) {
    const FlatTable stats = table.table(5);
    return {
        {"name", text(table, 0)},
        {"description", text(table, 1)},
        {"dimension_names", texts(table, 2)},
        {"content", table.has(3) ? content(table.table(3)) : Json()},
        {"process_units", list(table, 4, &Describer::process)},
        {"stats", table.has(5) ? without_nulls({{"max", reals(stats, 0)}, {"min", reals(stats, 1)}})
                               : Json()},
        {"associated_files", files(table, 6)}};
  }

  Json content(const FlatTable& table) {
    const FlatTable range = table.table(2);
    return without_nulls(
        {{"content_properties_type", choice(table, 0,
                                            {"NONE", "FeatureProperties", "ImageProperties",
                                             "BoundingBoxProperties", "AudioProperties"})},
         {"content_properties", without_nulls(properties(table.choice(0), table.table(1)))},
         {"range",
          table.has(2) ? Json{{"min", range.integer(0)}, {"max", range.integer(1)}} : Json()}});
  }

  Json properties(int kind, const FlatTable& table) {
    enum { kImage = 2, kBoxes, kAudio };
    if (kind == kImage) {
      const FlatTable size = table.table(1);
      return {
          {"color_space", choice(table, 0, {"UNKNOWN", "RGB", "GRAYSCALE"})},
          {"default_size",
           table.has(1) ? Json{{"width", size.integer(0)}, {"height", size.integer(1)}} : Json()}};
    }
    if (kind == kBoxes) {
      return {{"index", budget_.counted(table.integers(0))},
              {"type", choice(table, 1, {"UNKNOWN", "BOUNDARIES", "UPPER_LEFT", "CENTER"})},
              {"coordinate_type", choice(table, 2, {"RATIO", "PIXEL"})}};
    }
    if (kind == kAudio) return {{"sample_rate", table.integer(0)}, {"channels", table.integer(1)}};
    return Json::object();
  }

  Json process(const FlatTable& table) {
    return {{"options_type", choice(table, 0,
                                    {"NONE", "NormalizationOptions", "ScoreCalibrationOptions",
                                     "ScoreThresholdingOptions", "BertTokenizerOptions",
                                     "SentencePieceTokenizerOptions", "RegexTokenizerOptions"})},
            {"options", without_nulls(process_options(table.choice(0), table.table(1)))}};
  }

  Json process_options(int kind, const FlatTable& table) {
    enum { kNormalization = 1, kCalibration, kThreshold, kBert, kSentencePiece, kRegex };
    switch (kind) {
      case kNormalization:
        return {{"mean", reals(table, 0)}, {"std", reals(table, 1)}};
      case kCalibration:
        return {{"score_transformation", choice(table, 0, {"IDENTITY", "LOG", "INVERSE_LOGISTIC"})},
                {"default_score", table.real(1)}};
      case kThreshold:
        return {{"global_score_threshold", table.real(0)}};
      case kBert:
        return {{"vocab_file", files(table, 0)}};
      case kSentencePiece:
        return {{"sentencePiece_model", files(table, 0)}, {"vocab_file", files(table, 1)}};
      case kRegex:
        return {{"delim_regex_pattern", text(table, 0)}, {"vocab_file", files(table, 1)}};
      default:
        return Json::object();
    }
  }

  std::string_view entry_;
  ReadingBudget budget_;
};

/// Puts the descriptions in the result's order, with an empty one for an endpoint that is new.
void arrange(Json& subgraph, const std::string& side, const Ints& places) {
  const std::string key = side + "_tensor_metadata";
  if (!subgraph.contains(key)) return;
  const Json old = std::exchange(subgraph[key], Json::array());
  for (const int64_t place : places) {
    subgraph[key].push_back(0 <= place && place < std::ssize(old) ? old[place] : Json::object());
  }
  if (subgraph[key] == old) return;
  // These speak of the endpoints together.
  for (const std::string& whole :
       {side + "_tensor_groups", side + "_process_units", std::string("custom_metadata")}) {
    subgraph.erase(whole);
  }
}

/// The same in a `copy` of the entry, where a list has room only to be shortened or reordered.
/// Whether the copy is then true.
bool arrange(std::string& copy, std::string_view entry, const FlatTable& subgraph, int slot,
             const Ints& places) {
  const std::string_view offsets = subgraph.bytes(slot, kOffsetSize);
  const auto count = static_cast<int64_t>(offsets.size() / kOffsetSize);
  if (contains(places, -1)) return false;
  if (count == 0 || places == axis_range(0, count)) return true;
  const bool speaks_of_all = !subgraph.bytes(slot - kInputsSlot + kInputGroupsSlot).empty() ||
                             !subgraph.bytes(kCustomSlot).empty();
  const auto is_beyond = [&](int64_t place) { return place >= count; };
  if (speaks_of_all || std::ssize(places) > count || std::ranges::any_of(places, is_beyond))
    return false;
  char* list = copy.data() + (offsets.data() - entry.data());
  const auto store = [](char* at, uint32_t word) { std::memcpy(at, &word, sizeof word); };
  store(list - kOffsetSize, places.size());
  for (size_t i = 0; i < places.size(); ++i) {
    const size_t old = places[i] * kOffsetSize;
    store(list + i * kOffsetSize, load<uint32_t>(offsets, old) + old - i * kOffsetSize);
  }
  return true;
}

}  // namespace

TaskMetadata task_metadata_for(std::string_view entry, const EndpointPlaces& places) {
  if (checked_span(entry, kOffsetSize, 4) != "M001") damaged("it is of an unknown version");
  const FlatTable root = FlatTable::root_of(entry);
  Json json = Describer(entry).model(root);
  std::optional<std::string> copy(entry);
  if (const std::vector<FlatTable> subgraphs = root.tables(kSubgraphsSlot); !subgraphs.empty()) {
    Json& first = json["subgraph_metadata"].front();
    arrange(first, "input", places.inputs);
    arrange(first, "output", places.outputs);
    if (!arrange(*copy, entry, subgraphs.front(), kInputsSlot, places.inputs) ||
        !arrange(*copy, entry, subgraphs.front(), kOutputsSlot, places.outputs)) {
      copy.reset();
    }
  }
  return {copy, json.dump(-1, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace)};
}

}  // namespace tensorferry::tflite
