#include "formats/tf/text/schema.h"

#include "formats/tf/fields.h"

namespace tensorferry::tf {
namespace {

using enum ValueKind;

constexpr TextField kDimension[] = {{"size", DimensionField::kSize, kInteger}};
constexpr TextField kShape[] = {
    {"dim", ShapeField::kDimension, kDimension},
    {"unknown_rank", ShapeField::kUnknownRank, kBool},
};
constexpr TextField kTensor[] = {
    {"dtype", TensorField::kType, kDataType},
    {"tensor_shape", TensorField::kShape, kShape},
    {"tensor_content", TensorField::kContent, kBytes},
    {"float_val", TensorField::kFloats, kFloat},
    {"double_val", TensorField::kDoubles, kDouble},
    {"int_val", TensorField::kSmallIntegers, kInteger},
    {"string_val", TensorField::kStrings, kBytes},
    {"scomplex_val", TensorField::kComplexFloats, kFloat},
    {"int64_val", TensorField::kInt64s, kInteger},
    {"bool_val", TensorField::kBools, kBool},
    {"dcomplex_val", TensorField::kComplexDoubles, kDouble},
    {"half_val", TensorField::kHalves, kInteger},
    {"uint32_val", TensorField::kUint32s, kInteger},
    {"uint64_val", TensorField::kUint64s, kInteger},
};
constexpr TextField kNamed[] = {{"name", NamedField::kName, kString}};
constexpr TextField kAttrList[] = {
    {"s", AttrField::kString, kBytes},       {"i", AttrField::kInteger, kInteger},
    {"f", AttrField::kFloat, kFloat},        {"b", AttrField::kBool, kBool},
    {"type", AttrField::kType, kDataType},   {"shape", AttrField::kShape, kShape},
    {"tensor", AttrField::kTensor, kTensor}, {"func", AttrField::kListedFunction, kNamed},
};
constexpr TextField kAttr[] = {
    {"list", AttrField::kList, kAttrList},  {"s", AttrField::kString, kBytes},
    {"i", AttrField::kInteger, kInteger},   {"f", AttrField::kFloat, kFloat},
    {"b", AttrField::kBool, kBool},         {"type", AttrField::kType, kDataType},
    {"shape", AttrField::kShape, kShape},   {"tensor", AttrField::kTensor, kTensor},
    {"func", AttrField::kFunction, kNamed},
};
constexpr TextField kAttrEntry[] = {
    {"key", MapField::kKey, kString},
    {"value", MapField::kValue, kAttr},
};
constexpr TextField kNode[] = {
    {"name", NodeField::kName, kString},
    {"op", NodeField::kOp, kString},
    {"input", NodeField::kInput, kString},
    {"attr", NodeField::kAttr, kAttrEntry},
};
constexpr TextField kFunctionHeader[] = {
    {"name", FunctionHeaderField::kName, kString},
    {"input_arg", FunctionHeaderField::kInput, kNamed},
    {"output_arg", FunctionHeaderField::kOutput, kNamed},
};
constexpr TextField kStringEntry[] = {
    {"key", MapField::kKey, kString},
    {"value", MapField::kValue, kString},
};
constexpr TextField kFunction[] = {
    {"signature", FunctionField::kHeader, kFunctionHeader},
    {"node_def", FunctionField::kNode, kNode},
    {"ret", FunctionField::kResult, kStringEntry},
    {"control_ret", FunctionField::kControlResult, kStringEntry},
};
constexpr TextField kLibrary[] = {{"function", LibraryField::kFunction, kFunction}};
constexpr TextField kVersions[] = {{"producer", VersionsField::kProducer, kInteger}};
constexpr TextField kGraph[] = {
    {"node", GraphField::kNode, kNode},
    {"library", GraphField::kLibrary, kLibrary},
    {"versions", GraphField::kVersions, kVersions},
};

constexpr TextField kDenseEndpoint[] = {
    {"name", EndpointField::kTensor, kString},
    {"dtype", EndpointField::kType, kDataType},
    {"tensor_shape", EndpointField::kShape, kShape},
};
constexpr TextField kSparse[] = {
    {"values_tensor_name", SparseField::kValues, kString},
    {"indices_tensor_name", SparseField::kIndices, kString},
    {"dense_shape_tensor_name", SparseField::kDenseShape, kString},
};
constexpr TextField kComposite[] = {{"components", CompositeField::kComponent, kDenseEndpoint}};
constexpr TextField kEndpoint[] = {
    {"name", EndpointField::kTensor, kString},
    {"dtype", EndpointField::kType, kDataType},
    {"tensor_shape", EndpointField::kShape, kShape},
    {"coo_sparse", EndpointField::kSparse, kSparse},
    {"composite_tensor", EndpointField::kComposite, kComposite},
};
constexpr TextField kEndpointEntry[] = {
    {"key", MapField::kKey, kString},
    {"value", MapField::kValue, kEndpoint},
};
constexpr TextField kTensorEntry[] = {
    {"key", MapField::kKey, kString},
    {"value", MapField::kValue, kTensor},
};
constexpr TextField kSignature[] = {
    {"inputs", SignatureField::kInput, kEndpointEntry},
    {"outputs", SignatureField::kOutput, kEndpointEntry},
    {"defaults", SignatureField::kDefault, kTensorEntry},
};
constexpr TextField kSignatureEntry[] = {
    {"key", MapField::kKey, kString},
    {"value", MapField::kValue, kSignature},
};
constexpr TextField kAsset[] = {
    {"tensor_info", AssetField::kEndpoint, kDenseEndpoint},
    {"filename", AssetField::kFileName, kString},
};
constexpr TextField kBox[] = {
    {"value", BoxField::kContent, kString},
    {"type.googleapis.com/tensorflow.AssetFileDef", BoxField::kContent, kAsset},
};
constexpr TextField kBoxes[] = {{"value", CollectionListField::kItem, kBox}};
constexpr TextField kStrings[] = {{"value", CollectionListField::kItem, kString}};
constexpr TextField kCollection[] = {
    {"node_list", CollectionField::kNodes, kStrings},
    {"bytes_list", CollectionField::kMessages, kStrings},
    {"any_list", CollectionField::kBoxes, kBoxes},
};
constexpr TextField kCollectionEntry[] = {
    {"key", MapField::kKey, kString},
    {"value", MapField::kValue, kCollection},
};
constexpr TextField kMetaInfo[] = {{"tags", MetaInfoField::kTag, kString}};
constexpr TextField kSaver[] = {{"restore_op_name", SaverField::kRestoreNode, kString}};
constexpr TextField kUserObject[] = {{"metadata", UserObjectField::kDescription, kString}};
constexpr TextField kChild[] = {
    {"node_id", ChildField::kObject, kInteger},
    {"local_name", ChildField::kName, kString},
};
constexpr TextField kSlot[] = {
    {"original_variable_node_id", SlotField::kOriginal, kInteger},
    {"slot_name", SlotField::kName, kString},
    {"slot_variable_node_id", SlotField::kObject, kInteger},
};
constexpr TextField kConcreteFunction[] = {{"concrete_function_name", NamedField::kName, kString}};
constexpr TextField kObject[] = {
    {"children", ObjectField::kChild, kChild},
    {"slot_variables", ObjectField::kSlot, kSlot},
    {"user_object", ObjectField::kUserObject, kUserObject},
    {"bare_concrete_function", ObjectField::kConcreteFunction, kConcreteFunction},
};
constexpr TextField kTracedFunction[] = {{"bound_inputs", TracedFunctionField::kCapture, kInteger}};
constexpr TextField kTracedFunctionEntry[] = {
    {"key", MapField::kKey, kString},
    {"value", MapField::kValue, kTracedFunction},
};
constexpr TextField kObjects[] = {
    {"nodes", ObjectGraphField::kObject, kObject},
    {"concrete_functions", ObjectGraphField::kFunction, kTracedFunctionEntry},
};
constexpr TextField kMetaGraph[] = {
    {"meta_info_def", MetaGraphField::kInfo, kMetaInfo},
    {"graph_def", MetaGraphField::kGraph, kGraph},
    {"saver_def", MetaGraphField::kSaver, kSaver},
    {"collection_def", MetaGraphField::kCollection, kCollectionEntry},
    {"signature_def", MetaGraphField::kSignature, kSignatureEntry},
    {"asset_file_def", MetaGraphField::kAsset, kAsset},
    {"object_graph_def", MetaGraphField::kObjects, kObjects},
};
constexpr TextField kSavedModel[] = {{"meta_graphs", SavedModelField::kMetaGraph, kMetaGraph}};
constexpr TextField kCheckpointState[] = {
    {"model_checkpoint_path", CheckpointStateField::kLatest, kString}};

}  // namespace

TextSchema text_schema_of(FileKind kind) {
  switch (kind) {
    case FileKind::kGraphDef:
      return kGraph;
    case FileKind::kMetaGraph:
      return kMetaGraph;
    case FileKind::kSavedModel:
      return kSavedModel;
    case FileKind::kCheckpointState:
      return kCheckpointState;
    case FileKind::kUnknown:
      break;
  }
  return {};
}

TextSchema node_text_schema() { return kNode; }

TextSchema signature_text_schema() { return kSignature; }

}  // namespace tensorferry::tf
