#pragma once

#include <functional>

#include "export/common/dtype_set.h"
#include "formats/tflite/model.h"

// What a runtime with fewer kernels than LiteRT can run. Each written operator is held to that, so
// that a model is refused rather than fails to load.
namespace tensorferry::tflite {

struct Profile;

struct Kernel {
  Builtin builtin;
  /// Of its data; see data_of.
  DTypes dtypes;
  /// Of any operand or result.
  int64_t most_axes;
};

/// Null if the runtime has none.
const Kernel* find_kernel(const Profile& profile, Builtin builtin);

bool has_kernel(const Profile& profile, Builtin builtin, DType dtype);

/// The tensor by whose dtype the runtime picks the operator's kernel, or kAbsent. Mostly it is the
/// first operand.
Id data_of(const Operator& op);

/// Throws a Refusal if the runtime cannot run the operator.
void require_kernel(const Profile& profile, const Model& model, const Operator& op);

/// Whether that would pass.
bool can_run(const Profile& profile, const Model& model, const Operator& op);

/// What a user can do about a dtype that the runtime lacks.
std::string advice_on(DType dtype);

/// Holds all operators to require_kernel. Throws a ConversionError that names the source node of
/// each.
void require_kernels(const Profile& profile, const Model& model,
                     const std::function<Origin(const Operator&)>& origin_of);

}  // namespace tensorferry::tflite
