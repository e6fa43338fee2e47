#include "export/tflite/tflite.h"

#include "formats/tflite/stored_model.h"

namespace tensorferry::tflite {

void add_metadata(Model& model, const Metadata& metadata, std::vector<std::string>& notes) {
  model.metadata = metadata;
  std::erase_if(model.metadata.properties, [](const auto& property) {
    return is_reserved_entry(property.first) || property.first.starts_with("tensorferry.");
  });
  if (metadata.task && !metadata.task->flatbuffer) {
    notes.emplace_back(
        "the metadata for the task libraries is left behind, since it describes other inputs or "
        "outputs than these");
  }
}

}  // namespace tensorferry::tflite
