#include "export/onnx/profile.h"

namespace tensorferry::onnx {
namespace {

void add_tvm_restrictions(Restrictions& /*restrictions*/) {}

}  // namespace

constexpr Profile kTvm{
    .common = {.name = "tvm", .title = "TVM", .add_restrictions = add_tvm_restrictions}};

}  // namespace tensorferry::onnx
