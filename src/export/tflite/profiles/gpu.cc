#include "export/tflite/profile.h"

namespace tensorferry::tflite {
namespace {

void add_gpu_restrictions(Restrictions& /*restrictions*/) {}

}  // namespace

constexpr Profile kGpu{.common = {.name = "litert-gpu",
                                  .title = "LiteRT's GPU back end",
                                  .add_restrictions = add_gpu_restrictions,
                                  .needs_fixed_sizes = true,
                                  .assumes_finite = true}};

}  // namespace tensorferry::tflite
