#include "export/onnx/kernels.h"

#include <algorithm>

#include "export/onnx/profile.h"

namespace tensorferry::onnx {
namespace {

constexpr Kernel kOnnxRuntimeKernels[] = {
#include "export/onnx/kernels.inc"
};

bool is_listed(Kernels kernels, std::string_view op_type, DType dtype, int opset, DTypes small) {
  const auto versions = std::ranges::equal_range(kernels, op_type, {}, &Kernel::op_type);
  return std::ranges::any_of(versions, [&](const Kernel& kernel) {
    return kernel.first_opset <= opset && opset <= kernel.last_opset &&
           ((kernel.dtypes | (kernel.if_small & small)) & dtypes(dtype)) != 0;
  });
}

}  // namespace

bool runs(std::string_view op_type, DType dtype, int opset) {
  return is_listed(kOnnxRuntimeKernels, op_type, dtype, opset, 0);
}

bool runs_in(const Profile& profile, std::string_view op_type, DType dtype, int opset,
             DTypes small) {
  return profile.kernels.empty() || is_listed(profile.kernels, op_type, dtype, opset, small);
}

}  // namespace tensorferry::onnx
