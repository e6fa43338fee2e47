#pragma once

#include <span>
#include <string_view>

#include "export/common/dtype_set.h"

namespace tensorferry::onnx {

struct Profile;

/// The dtypes of data on which a runtime runs an ONNX op, in some opsets.
struct Kernel {
  std::string_view op_type;
  int first_opset = 0;
  int last_opset = 0;
  /// It is right at any value of these.
  DTypes dtypes = 0;
  /// And of these as far as small values go: integers such as sizes and indices, and float64 to
  /// the precision of float32.
  DTypes if_small = 0;
};
/// In order of op type.
using Kernels = std::span<const Kernel>;

/// Whether the standard allows, and ONNX Runtime's CPU provider runs, this op on this dtype.
bool runs(std::string_view op_type, DType dtype, int opset);

/// Whether the profile's runtime does too. For the dtypes in `small`, small values are enough.
bool runs_in(const Profile& profile, std::string_view op_type, DType dtype, int opset,
             DTypes small = 0);

}  // namespace tensorferry::onnx
