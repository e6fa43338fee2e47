#pragma once

#include <unordered_map>

#include "export/tflite/profile.h"
#include "export/tflite/small_weights.h"
#include "formats/tflite/model.h"

// Passes over the operators, once they are emitted.
namespace tensorferry::tflite {

using ReaderCounts = std::unordered_map<Id, int>;

/// How often each tensor is an operand or an output. One that is neither is left out.
inline ReaderCounts count_readers(const Subgraph& subgraph) {
  ReaderCounts readers;
  for (const Id output : subgraph.outputs) ++readers[output];
  for (const Operator& op : subgraph.operators) {
    for (const Id input : op.inputs) ++readers[input];
  }
  return readers;
}

/// See Target::integer_form.
IntegerForm integer_form(const Node& node, DType dtype, const Profile& profile);

/// Turns DEQUANTIZE, a float operator and QUANTIZE into one operator on integers, wherever the
/// builtin has a kernel for their dtypes and scales. The others go on computing in float32.
void use_integer_kernels(Model& model, StoredForms& stored, const Profile& profile);

/// Tells of the operators of a quantized model that compute in floats. Throws ConversionError if
/// the runtime is to have none.
void report_floats(const Model& model, const Profile& profile,
                   const std::function<Origin(const Operator&)>& origin_of,
                   std::vector<std::string>& notes);

/// Makes uint8 travel as int8, less 128, between the endpoints.
void sign_bytes(Model& model);

/// Whether layers take uint8 with int8 weights, as ONNX Runtime's quantizer can write them, and
/// `sign_bytes` is safe. No integer kernel takes that mix.
bool mixes_signs(const Model& model);

/// Drops the operators that neither an output nor one of `checks` needs, and fuses biases and
/// activations into those before.
void tidy(Subgraph& subgraph, const std::vector<TensorInfo>& tensors, const Ids& checks = {});

/// Each HASHTABLE_FIND has its keys and values where the handle belongs. This gives it a table,
/// which is filled from those before the first call.
void declare_tables(Model& model);

/// Keeps LiteRT from computing in place over a tensor that is still needed.
void protect_aliased_tensors(Model& model);

}  // namespace tensorferry::tflite
