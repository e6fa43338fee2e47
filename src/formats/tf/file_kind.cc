#include "formats/tf/file_kind.h"

#include <algorithm>
#include <array>
#include <utility>

#include "formats/common/wire.h"
#include "formats/tf/fields.h"
#include "formats/tf/text/scanner.h"

namespace tensorferry::tf {
namespace {

constexpr auto kTopFields = std::to_array<std::pair<std::string_view, FileKind>>({
    {"node", FileKind::kGraphDef},
    {"library", FileKind::kGraphDef},
    {"version", FileKind::kGraphDef},
    {"versions", FileKind::kGraphDef},
    {"debug_info", FileKind::kGraphDef},
    {"meta_info_def", FileKind::kMetaGraph},
    {"graph_def", FileKind::kMetaGraph},
    {"saver_def", FileKind::kMetaGraph},
    {"collection_def", FileKind::kMetaGraph},
    {"signature_def", FileKind::kMetaGraph},
    {"saved_model_schema_version", FileKind::kSavedModel},
    {"meta_graphs", FileKind::kSavedModel},
    {"model_checkpoint_path", FileKind::kCheckpointState},
    {"all_model_checkpoint_paths", FileKind::kCheckpointState},
});

template <typename Field>
std::string_view first_of(std::string_view message, Field field) {
  for (Message<Field> reader(message); reader.next();) {
    if (reader.field() == field && reader.holds_bytes()) return reader.bytes();
  }
  return {};
}

// Where a node has its op, the messages that could be taken for one have a message or nothing.
bool is_graph(std::string_view message) {
  const std::string_view op = first_of(first_of(message, GraphField::kNode), NodeField::kOp);
  return !op.empty() && std::ranges::all_of(op, [](char c) { return c > ' ' && c <= '~'; });
}

bool is_meta_graph(std::string_view message) {
  return is_graph(first_of(message, MetaGraphField::kGraph));
}

}  // namespace

FileKind kind_of_text(std::string_view text) {
  const std::string_view first_word = TextScanner(text).peek_word();
  for (const auto& [field, kind] : kTopFields) {
    if (field == first_word) return kind;
  }
  return FileKind::kUnknown;
}

FileKind kind_of_binary(std::string_view content) {
  constexpr std::string_view kOpeningTags = "\x08\x0a\x12\x18\x22";
  if (content.find_first_of(kOpeningTags) != 0) return FileKind::kUnknown;
  if (is_graph(content)) return FileKind::kGraphDef;
  if (is_meta_graph(content)) return FileKind::kMetaGraph;
  if (is_meta_graph(first_of(content, SavedModelField::kMetaGraph))) return FileKind::kSavedModel;
  return FileKind::kUnknown;
}

}  // namespace tensorferry::tf
