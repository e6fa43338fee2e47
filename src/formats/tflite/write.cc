// The file is a FlatBuffer whose weights lie behind the part that the builder makes. Offsets point
// forwards, so they can be written before the weights exist. They have 32 bits, so in a larger file
// the weights are appended: each buffer gives a position in the file and a size instead.
#include <flatbuffers/flatbuffers.h>

#include <algorithm>
#include <array>
#include <map>
#include <unordered_map>

#include "formats/common/archive.h"
#include "formats/tflite/model.h"
#include "support/errors.h"

namespace tensorferry::tflite {
namespace {

using Ref = flatbuffers::Offset<void>;
using Refs = std::vector<Ref>;

constexpr size_t kAlignment = 16;
constexpr size_t kLengthSize = sizeof(uint32_t);
/// XNNPACK reads up to this far past the end of a tensor.
constexpr size_t kSlack = 16;
/// Readers take min_runtime_version to be padded to this with zeros.
constexpr size_t kReleaseSize = 16;
constexpr uint32_t kSchemaVersion = 3;
constexpr int kLargestShortCode = 127;
constexpr int8_t kResourceType = 13;

std::string little_endian(size_t number) {
  const auto word = flatbuffers::EndianScalar(static_cast<uint32_t>(number));
  return {reinterpret_cast<const char*>(&word), sizeof word};
}

/// The count, where each string starts and the last ends, and then the strings.
std::string packed_strings(const std::vector<std::string>& strings) {
  std::string packed = little_endian(strings.size());
  size_t at = (strings.size() + 2) * kLengthSize;
  for (const std::string& text : strings)
    packed += little_endian(std::exchange(at, at + text.size()));
  packed += little_endian(at);
  for (const std::string& text : strings) packed += text;
  return packed;
}

Tensor bytes_as_tensor(std::string bytes) {
  const int64_t size = std::ssize(bytes);
  return {DType::kU8, {size}, Bytes(std::move(bytes))};
}

void require_countable(const Tensor& tensor) {
  if (tensor.size() <= std::numeric_limits<int32_t>::max()) return;
  throw ConversionError(
      {{"(model)",
        fmt::format("a constant has {} elements, and LiteRT counts them in 32 bits", tensor.size()),
        "split the weight in the model, or convert to ONNX"}});
}

/// A field of a table: a scalar, or something that is already built.
using Field = std::variant<std::monostate, bool, int8_t, int32_t, uint64_t, float, Ref>;

class Encoder {
 public:
  /// `appended_at` is where in the file the appended weights start, if there are to be any.
  Encoder(const Model& model, std::optional<uint64_t> appended_at)
      : model_(model), appended_at_(appended_at) {
    builder_.ForceDefaults(true);
    builder_.Align(kAlignment);
    buffers_.push_back(table({}));  // Buffer 0 stands for "no data".
    builder_.Finish(root(), "TFL3");
  }

  [[nodiscard]] FileContent flatbuffer() const {
    FileContent content;
    content.tail().assign(reinterpret_cast<const char*>(builder_.GetBufferPointer()),
                          builder_.GetSize());
    content.append(inside_);
    if (appended_at_) content.align(kAlignment);
    return content;
  }

  [[nodiscard]] const FileContent& appended() const { return appended_; }

 private:
  Ref table(const std::vector<Field>& fields) {
    const auto start = builder_.StartTable();
    for (size_t slot = 0; slot < fields.size(); ++slot) {
      const auto place = flatbuffers::FieldIndexToOffset(slot);
      const auto add = [&]<typename T>(T field) {
        if constexpr (std::is_same_v<T, Ref>) {
          builder_.AddOffset(place, field);
        } else if constexpr (std::is_same_v<T, bool>) {
          builder_.AddElement<uint8_t>(place, field, 0);
        } else if constexpr (std::is_arithmetic_v<T>) {
          builder_.AddElement<T>(place, field, 0);
        }
      };
      std::visit(add, fields[slot]);
    }
    return {builder_.EndTable(start)};
  }

  Ref text(const std::string& content) { return builder_.CreateString(content).Union(); }
  Ref list(const Refs& items) { return builder_.CreateVector(items).Union(); }
  Ref numbers(const Ints& items) {
    return builder_.CreateVector(std::vector<int32_t>(items.begin(), items.end())).Union();
  }

  /// Most tensors have the shape of another, so each is written once.
  Ref shape(const Ints& sizes) {
    const auto [entry, is_new] = shapes_.try_emplace(sizes);
    if (is_new) entry->second = numbers(sizes);
    return entry->second;
  }

  Field field_of(const std::string& option) { return text(option); }
  Field field_of(const auto& option) { return option; }

  Ref root() {
    Refs subgraphs;
    Refs signatures;
    for (const Subgraph& subgraph : model_.subgraphs) {
      const auto index = static_cast<int32_t>(subgraphs.size());
      subgraphs.push_back(encode(subgraph));
      const auto signature = std::ranges::find(model_.signatures, index, &Signature::subgraph);
      if (signature == model_.signatures.end()) continue;
      std::vector<Field> fields{ports(subgraph.inputs), ports(subgraph.outputs),
                                text(signature->key)};
      if (index > 0) fields.insert(fields.end(), {Field(), index});
      signatures.push_back(table(fields));
    }
    std::string release(oldest_runtime_for(codes_));
    release.resize(kReleaseSize);
    Refs metadata{entry("min_runtime_version", release)};
    if (appended_at_) metadata.push_back(entry("buffer_location", "outside flatbuffers"));
    const std::optional<TaskMetadata>& task = model_.metadata.task;
    if (task && task->flatbuffer) metadata.push_back(entry("TFLITE_METADATA", *task->flatbuffer));
    for (const auto& [name, value] : model_.metadata.properties)
      metadata.push_back(entry(name, value));
    Refs codes;
    for (const OperatorCode& code : codes_) codes.push_back(encode(code));
    return table({int32_t{kSchemaVersion},
                  list(codes),
                  list(subgraphs),
                  text(model_.description),
                  list(buffers_),
                  {},
                  list(metadata),
                  list(signatures)});
  }

  Ref entry(const std::string& name, const std::string& content) {
    const int32_t buffer = add_buffer(bytes_as_tensor(content));
    return table({text(name), buffer});
  }

  Ref ports(const Ids& ids) {
    Refs named;
    for (const Id id : ids) named.push_back(table({text(model_.tensors[id].name), places_.at(id)}));
    return list(named);
  }

  Ref encode(const Subgraph& subgraph) {
    places_.clear();
    tensors_.clear();
    const Ref inputs = places(subgraph.inputs);
    Refs operators;
    for (const Operator& op : subgraph.operators) operators.push_back(encode(op));
    const Ref outputs = places(subgraph.outputs);
    return table({list(tensors_), inputs, outputs, list(operators), text(subgraph.name)});
  }

  Ref encode(const Operator& op) {
    std::vector<Field> fields{code_index(op), places(op.inputs), places(op.outputs)};
    if (const uint8_t kind = options_table_of(op.builtin); kind != 0) {
      std::vector<Field> options;
      for (const auto& [slot, option] : op.options) {
        options.resize(slot);
        options.push_back(std::visit([&](const auto& value) { return field_of(value); }, option));
      }
      fields.insert(fields.end(), {static_cast<int8_t>(kind), table(options)});
    }
    return table(fields);
  }

  Ref encode(const OperatorCode& code) {
    const auto number = static_cast<int32_t>(code.builtin);
    // Old runtimes read the first field, a byte.
    return table(
        {static_cast<int8_t>(std::min(number, kLargestShortCode)), {}, code.version, number});
  }

  int32_t code_index(const Operator& op) {
    const OperatorCode code{op.builtin, version_of(op, model_)};
    const auto index = std::ranges::find(codes_, code) - codes_.begin();
    if (index == std::ssize(codes_)) codes_.push_back(code);
    return static_cast<int32_t>(index);
  }

  /// Where these tensors are in the subgraph at hand, which gains those that it lacks.
  Ref places(const Ids& ids) {
    Ints found;
    for (const Id id : ids) {
      if (id != kAbsent && places_.try_emplace(id, tensors_.size()).second) {
        tensors_.push_back(encode_tensor(id));
      }
      found.push_back(id == kAbsent ? kAbsent : places_.at(id));
    }
    return numbers(found);
  }

  Ref encode_tensor(Id id) {
    const TensorInfo& info = model_.tensors[id];
    const Field signature = info.signature == info.shape ? Field() : shape(info.signature);
    const bool has_rank = true;
    return table({shape(info.shape),
                  info.is_resource ? kResourceType : code_of(info.dtype),
                  info.data ? buffer_index(id) : 0,
                  text(info.name),
                  encode(info.quantization),
                  {},
                  {},
                  signature,
                  has_rank});
  }

  Field encode(const Quantization& q) {
    if (q.scales.empty()) return {};
    const std::vector<float> scales(q.scales.begin(), q.scales.end());
    return table({{},
                  {},
                  builder_.CreateVector(scales).Union(),
                  builder_.CreateVector(q.zero_points).Union(),
                  {},
                  {},
                  static_cast<int32_t>(q.axis)});
  }

  int32_t buffer_index(Id id) {
    const auto [entry, is_new] = buffer_indices_.try_emplace(id);
    if (is_new) {
      const Tensor& data = *model_.tensors[id].data;
      require_countable(data);
      const bool is_text = data.dtype() == DType::kString;
      entry->second = add_buffer(is_text ? bytes_as_tensor(packed_strings(data.strings())) : data);
    }
    return entry->second;
  }

  int32_t add_buffer(const Tensor& data) {
    buffers_.push_back(appended_at_ && is_weight(data) ? appended_buffer(data)
                                                       : inner_buffer(data));
    return static_cast<int32_t>(buffers_.size() - 1);
  }

  Ref inner_buffer(const Tensor& data) {
    inside_.align(kAlignment, kLengthSize);
    // The table's one field is the next word that the builder, which works backwards, writes.
    builder_.Align(kLengthSize);
    const size_t distance = kLengthSize + builder_.GetSize() + inside_.size();
    inside_.tail() += little_endian(data.byte_size());
    inside_.append(data);
    return table({static_cast<int32_t>(distance)});
  }

  Ref appended_buffer(const Tensor& data) {
    appended_.align(kAlignment);
    const uint64_t position = *appended_at_ + appended_.size();
    appended_.append(data);
    return table({{}, position, static_cast<uint64_t>(data.byte_size())});
  }

  const Model& model_;
  std::optional<uint64_t> appended_at_;
  flatbuffers::FlatBufferBuilder builder_;
  std::vector<OperatorCode> codes_;
  Refs buffers_;
  std::unordered_map<Id, int32_t> buffer_indices_;
  FileContent inside_;  // What follows the builder's part within the FlatBuffer.
  FileContent appended_;
  // Of the subgraph at hand.
  std::map<Ints, Ref> shapes_;
  Refs tensors_;
  std::unordered_map<Id, int32_t> places_;
};

}  // namespace

int8_t code_of(DType dtype) {
  // In the order of DType.
  constexpr std::array<int8_t, 14> kCodes{6, 9, 7, 2, 4, 3, 16, 15, 12, 1, 18, 0, 10, 5};
  return kCodes.at(static_cast<size_t>(dtype));
}

std::vector<int> subgraph_slots_of(Builtin builtin) {
  if (builtin == Builtin::kIf) return {IfSlot::kThen, IfSlot::kElse};
  if (builtin == Builtin::kWhile) return {WhileSlot::kCondition, WhileSlot::kBody};
  if (builtin == Builtin::kCallOnce) return {CallOnceSlot::kSubgraph};
  return {};
}

void write_model(const Model& model, const Output& output) {
  FileContent file = Encoder(model, std::nullopt).flatbuffer();
  if (file.size() > output.largest_message) {
    // The FlatBuffer's size does not depend on the positions in it, so a trial finds it.
    const Encoder encoder(model, Encoder(model, 0).flatbuffer().size());
    file = encoder.flatbuffer();
    require_fit(file);
    file.append(encoder.appended());
  }
  file.tail().append(kSlack, '\0');
  if (!model.metadata.files.empty()) append_archive(file, model.metadata.files);
  file.write(output.file);
}

}  // namespace tensorferry::tflite
