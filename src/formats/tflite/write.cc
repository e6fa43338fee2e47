// The file is a FlatBuffer whose weights lie behind the part that the builder makes. Offsets point
// forwards, so they can be written before the weights exist.
#include <flatbuffers/flatbuffers.h>

#include <array>
#include <map>
#include <unordered_map>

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
constexpr size_t kLargestFile = std::numeric_limits<int32_t>::max();
constexpr uint32_t kSchemaVersion = 3;
constexpr int kLargestShortCode = 127;

std::string little_endian(size_t number) {
  const auto word = flatbuffers::EndianScalar(static_cast<uint32_t>(number));
  return {reinterpret_cast<const char*>(&word), sizeof word};
}

/// The count, where each string starts and the last ends, and then the strings.
Bytes packed_strings(const std::vector<std::string>& strings) {
  std::string packed = little_endian(strings.size());
  size_t at = (strings.size() + 2) * kLengthSize;
  for (const std::string& text : strings)
    packed += little_endian(std::exchange(at, at + text.size()));
  packed += little_endian(at);
  for (const std::string& text : strings) packed += text;
  return Bytes(std::move(packed));
}

Bytes content_of(const Tensor& tensor) {
  return tensor.dtype() == DType::kString ? packed_strings(tensor.strings()) : tensor.bytes();
}

size_t content_size(const Tensor& tensor) {
  return tensor.dtype() == DType::kString ? content_of(tensor).size() : tensor.byte_size();
}

/// The zeros to put at `position`, so that the data after the next length is aligned.
size_t gap_at(size_t position) {
  return (kAlignment - (position + kLengthSize) % kAlignment) % kAlignment;
}

/// A field of a table: a scalar, or something that is already built.
using Field = std::variant<std::monostate, bool, int8_t, int32_t, float, Ref>;

class Encoder {
 public:
  explicit Encoder(const Model& model) : model_(model) {
    builder_.ForceDefaults(true);
    builder_.Align(kAlignment);
    buffers_.push_back(table({}));  // Buffer 0 stands for "no data".
  }

  void write(const std::function<void(std::string_view)>& sink) {
    builder_.Finish(root(), "TFL3");
    if (builder_.GetSize() + weights_size_ + kSlack > kLargestFile) {
      throw ConversionError({{"(model)", "it is larger than 2 GB, the most that a FlatBuffer holds",
                              "convert it in parts, with --inputs and --outputs"}});
    }
    sink({reinterpret_cast<const char*>(builder_.GetBufferPointer()), builder_.GetSize()});
    size_t position = 0;
    for (const Tensor* weight : weights_) {
      const Bytes content = content_of(*weight);
      const std::string header = std::string(gap_at(position), 0) + little_endian(content.size());
      sink(header);
      sink(content.view());
      position += header.size() + content.size();
    }
    sink(std::string(kSlack, 0));
  }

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

  Ref root() {
    Refs subgraphs;
    Ref signature;
    for (const Subgraph& subgraph : model_.subgraphs) {
      subgraphs.push_back(encode(subgraph));
      if (signature.IsNull()) {
        signature =
            table({ports(subgraph.inputs), ports(subgraph.outputs), text("serving_default")});
      }
    }
    return table({int32_t{kSchemaVersion},
                  list(codes_),
                  list(subgraphs),
                  text(model_.description),
                  list(buffers_),
                  {},
                  {},
                  list({signature})});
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
      for (const Option& option : op.options) {
        options.push_back(std::visit([](auto field) { return Field(field); }, option));
      }
      fields.insert(fields.end(), {static_cast<int8_t>(kind), table(options)});
    }
    return table(fields);
  }

  int32_t code_index(const Operator& op) {
    const auto code = static_cast<int32_t>(op.builtin);
    const int32_t version = version_of(op, model_);
    const auto [entry, is_new] = code_indices_.try_emplace({code, version}, codes_.size());
    if (is_new) {
      // Old runtimes read the first field, a byte.
      codes_.push_back(
          table({static_cast<int8_t>(std::min(code, kLargestShortCode)), {}, version, code}));
    }
    return entry->second;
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
    const Field signature = info.signature == info.shape ? Field() : numbers(info.signature);
    const bool has_rank = true;
    return table({numbers(info.shape),
                  code_of(info.dtype),
                  info.data ? buffer_index(id) : 0,
                  text(info.name),
                  {},
                  {},
                  {},
                  signature,
                  has_rank});
  }

  int32_t buffer_index(Id id) {
    const auto [entry, is_new] = buffer_indices_.try_emplace(id, buffers_.size());
    if (!is_new) return entry->second;
    const Tensor& weight = *weights_.emplace_back(&*model_.tensors[id].data);
    weights_size_ += gap_at(weights_size_);
    // The table's one field is the next word that the builder, which works backwards, writes.
    builder_.Align(kLengthSize);
    const size_t distance = kLengthSize + builder_.GetSize() + weights_size_;
    buffers_.push_back(table({static_cast<int32_t>(distance)}));
    weights_size_ += kLengthSize + content_size(weight);
    return entry->second;
  }

  const Model& model_;
  flatbuffers::FlatBufferBuilder builder_;
  Refs codes_;
  std::map<std::pair<int32_t, int32_t>, int32_t> code_indices_;
  Refs buffers_;
  std::unordered_map<Id, int32_t> buffer_indices_;
  std::vector<const Tensor*> weights_;
  size_t weights_size_ = 0;
  // Of the subgraph at hand.
  Refs tensors_;
  std::unordered_map<Id, int32_t> places_;
};

}  // namespace

int8_t code_of(DType dtype) {
  // In the order of DType.
  constexpr std::array<int8_t, 14> kCodes{6, 9, 7, 2, 4, 3, 16, 15, 12, 1, 18, 0, 10, 5};
  return kCodes.at(static_cast<size_t>(dtype));
}

void write_model(const Model& model, const std::function<void(std::string_view)>& sink) {
  Encoder(model).write(sink);
}

}  // namespace tensorferry::tflite
