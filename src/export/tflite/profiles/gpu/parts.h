#pragma once

#include "export/tflite/profile.h"
#include "export/tflite/rules.h"

// The parts of the profile of LiteRT's GPU back end, one for each file of this folder.
namespace tensorferry::tflite::gpu {

constexpr Ranks kFourAxes{.least = 4, .most = 4};
constexpr DTypes kBytes = dtypes(DType::kI8, DType::kU8);

// Each adds forms for the ops that have no kernel, or one that is wrong. Int64 stays among their
// dtypes, so that what cannot be narrowed is refused whole, and not in the parts of a
// decomposition.
void add_arithmetic_forms(Restrictions& restrictions);
void add_cast_forms(Restrictions& restrictions);
void add_layer_forms(Restrictions& restrictions);
void add_movement_forms(Restrictions& restrictions);
void add_ordering_forms(Restrictions& restrictions);

/// Float32 `x`, rounded to this many bits after its first.
Value rounded_to_bits(Value x, int64_t bits);

/// Respells what the emitter has written for LiteRT's own kernels, and the GPU's do not take.
void respell_operators(Model& model);

/// Hands each constant to its operator in a way that the GPU reads it rightly.
void place_constants(Model& model);

/// Keeps NaN and infinity in the spare lanes of a tensor from the kernels that would mix them in.
void clear_spare_lanes(Model& model);

}  // namespace tensorferry::tflite::gpu
