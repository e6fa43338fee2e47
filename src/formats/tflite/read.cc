#include <algorithm>

#include "formats/common/damage.h"
#include "formats/tflite/model.h"
#include "formats/tflite/tensor_reader.h"

namespace tensorferry::tflite {
namespace {

enum ModelSlot { kCodes = 1, kSubgraphs, kBuffers = 4, kMetadata = 6, kSignatures };
/// A version only says which fields and types an operator uses.
enum CodeSlot { kShortNumber, kCustomName, kLongNumber = 3, kCodeEnd };

void check_index(int64_t index, size_t count, std::string_view what) {
  if (index < 0 || index >= count) damaged("it uses {} {}, which it lacks", what, index);
}

class Reader {
 public:
  explicit Reader(const Bytes& content)
      : model_{content},
        root_(FlatTable::root_of(content.view())),
        budget_(content.size()),
        codes_(root_.tables(kCodes)),
        tensors_(content, root_.tables(kBuffers), budget_) {}

  StoredModel read() && {
    for (const FlatTable& table : root_.tables(kSubgraphs)) {
      model_.subgraphs.push_back(read_subgraph(table));
    }
    if (model_.subgraphs.empty()) damaged("it holds no graph");
    for (const FlatTable& table : root_.tables(kSignatures)) {
      model_.signatures.push_back(read_signature(table));
    }
    read_metadata();
    return std::move(model_);
  }

 private:
  /// Like LiteRT, this passes over an entry whose buffer an editor has removed.
  void read_metadata() {
    enum { kName, kBuffer };
    const size_t buffers = root_.tables(kBuffers).size();
    for (const FlatTable& entry : root_.tables(kMetadata)) {
      const auto index = entry.scalar<uint32_t>(kBuffer);
      if (index >= buffers) continue;
      const Bytes content = tensors_.buffer_content(index);
      budget_.spend(content.size());
      model_.metadata.emplace_back(budget_.counted(entry.bytes(kName)), content);
    }
  }

  Ints read_places(const FlatTable& table, int slot, const StoredSubgraph& subgraph,
                   bool may_be_absent = false) {
    Ints places = budget_.counted(table.integers(slot));
    for (const int64_t place : places) {
      if (place != kAbsent || !may_be_absent) check_index(place, subgraph.tensors.size(), "tensor");
    }
    return places;
  }

  StoredSubgraph read_subgraph(const FlatTable& table) {
    enum { kTensors, kInputs, kOutputs, kOperators };
    StoredSubgraph subgraph;
    for (const FlatTable& tensor : budget_.counted(table.tables(kTensors))) {
      subgraph.tensors.push_back(tensors_.read(tensor));
    }
    subgraph.inputs = read_places(table, kInputs, subgraph);
    subgraph.outputs = read_places(table, kOutputs, subgraph);
    for (const FlatTable& op : budget_.counted(table.tables(kOperators))) {
      subgraph.operators.push_back(read_operator(op, subgraph));
    }
    return subgraph;
  }

  /// The fields that are passed over tell which variables change, and where the operator came from.
  StoredOperator read_operator(const FlatTable& table, const StoredSubgraph& subgraph) {
    enum { kCode, kInputs, kOutputs, kCustom = 5, kFormat, kIntermediates = 8 };
    enum { kFarOffset = 9, kFarSize, kEnd = 14 };
    check_index(table.integer(kCode), codes_.size(), "operator code");
    const FlatTable& code = codes_[table.integer(kCode)];
    StoredOperator op{.name = read_name(code),
                      .inputs = read_places(table, kInputs, subgraph, true),
                      .outputs = read_places(table, kOutputs, subgraph),
                      .intermediates = read_places(table, kIntermediates, subgraph),
                      .custom_options = table.bytes(kCustom)};
    if (const auto offset = table.scalar<uint64_t>(kFarOffset); offset > 1) {
      op.custom_options =
          checked_span(model_.content.view(), offset, table.scalar<uint64_t>(kFarSize));
    }
    read_options(table, op);
    if (table.choice(kFormat) != 0) op.obstacle = "has custom options in an unknown format";
    find_newer_field(table, kEnd, "", op.obstacle);
    find_newer_field(code, kCodeEnd, " in its code", op.obstacle);
    return op;
  }

  /// Like LiteRT, this passes over the options of another operator, as editors leave them behind.
  static void read_options(const FlatTable& table, StoredOperator& op) {
    enum { kKind = 3, kLaterKind = 11 };
    for (const int slot : {kKind, kLaterKind}) {
      if (table.choice(slot) == 0) continue;
      const int kind = table.choice(slot) + (slot == kKind ? 0 : kLaterOptions);
      const OptionsFit fit = fit_of_options(op.name, kind);
      if (fit == OptionsFit::kOwn) op.options = table.table(slot + 1);
      if (fit == OptionsFit::kUnknown) {
        find_newer_field(table.table(slot + 1), 0, " in its options", op.obstacle);
      }
    }
  }

  std::string read_name(const FlatTable& code) {
    // Old files have only the short number, which newer ones cap.
    const std::string name =
        builtin_name(std::max<int64_t>(code.choice(kShortNumber), code.integer(kLongNumber)));
    return name == "CUSTOM" ? custom_name(budget_.counted(code.bytes(kCustomName))) : name;
  }

  StoredSignature read_signature(const FlatTable& table) {
    enum { kInputs, kOutputs, kKey, kSubgraph = 4 };
    const int64_t index = table.integer(kSubgraph);
    check_index(index, model_.subgraphs.size(), "subgraph");
    const StoredSubgraph& subgraph = model_.subgraphs[index];
    return {std::string(budget_.counted(table.bytes(kKey))), index,
            read_entries(table.tables(kInputs), subgraph.inputs, subgraph),
            read_entries(table.tables(kOutputs), subgraph.outputs, subgraph)};
  }

  std::vector<StoredSignature::Entry> read_entries(const std::vector<FlatTable>& tables,
                                                   const Ints& order,
                                                   const StoredSubgraph& subgraph) {
    enum { kName, kTensor };
    std::multimap<int64_t, std::string> names;
    for (const FlatTable& table : budget_.counted(tables)) {
      check_index(table.integer(kTensor), subgraph.tensors.size(), "tensor");
      names.emplace(table.integer(kTensor), budget_.counted(table.bytes(kName)));
    }
    // A tensor that has several names is listed once for each.
    std::vector<StoredSignature::Entry> entries;
    for (const int64_t tensor : budget_.counted(order)) {
      const auto first = names.lower_bound(tensor);
      if (first == names.end() || first->first != tensor) continue;
      entries.push_back({first->second, tensor});
      names.erase(first);
    }
    for (const auto& [tensor, name] : names) entries.push_back({name, tensor});
    return entries;
  }

  StoredModel model_;
  FlatTable root_;
  ReadingBudget budget_;
  std::vector<FlatTable> codes_;
  TensorReader tensors_;
};

}  // namespace

bool is_model(std::string_view content) {
  return content.size() >= 8 && content.substr(4, 4) == "TFL3";
}

bool is_reserved_entry(std::string_view name) {
  constexpr std::string_view kNames[] = {
      "TFLITE_METADATA",          "CONVERSION_METADATA", "COMPRESSION_METADATA",
      "OfflineMemoryAllocation",  "buffer_location",     "debug_metadata",
      "keep_stablehlo_constant",  "min_runtime_version", "model_control_dependencies",
      "reduced_precision_support"};
  return std::ranges::count(kNames, name) > 0;
}

StoredModel parse_model(const Bytes& content) { return Reader(content).read(); }

}  // namespace tensorferry::tflite
