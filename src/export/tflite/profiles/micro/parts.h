#pragma once

#include "export/tflite/profile.h"
#include "support/errors.h"
#include "tensorferry/tensorferry.h"

// The parts of TFLite Micro's profile, one for each file of this folder.
namespace tensorferry::tflite::micro {

/// No kernel computes with these, or converts them.
constexpr DTypes kForeign =
    dtypes(DType::kU16, DType::kU64, DType::kF16, DType::kBF16, DType::kF64, DType::kString);

/// The most operands of a CONCATENATION.
constexpr int64_t kMostParts = 10;

// Each adds forms for the ops and dtypes that have no kernel.
void add_arithmetic_forms(Restrictions& restrictions);
void add_movement_forms(Restrictions& restrictions);
void add_reduction_forms(Restrictions& restrictions);

/// Respells what the emitter has written for LiteRT's kernels, and Micro's lack or do at a cost.
void substitute_operators(Model& model, const Options& options);

Refusal missing_dtype(DType dtype);

/// See Profile::check.
void check_operator(const Model& model, const Operator& op);

/// Throws unless Micro can load the model as a whole.
void check_model(const Model& model);

/// The bytes that Micro's planner gives to the tensors of a run and the kernels' scratch buffers.
int64_t planned_bytes(const Model& model);

/// Tells what the firmware must provide: operators, memory and variables.
void advise(const Model& model, std::vector<std::string>& notes);

}  // namespace tensorferry::tflite::micro
