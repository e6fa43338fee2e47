#include "export/tflite/profile.h"

namespace tensorferry::tflite {
namespace {

void add_micro_restrictions(Restrictions& /*restrictions*/) {}

}  // namespace

constexpr Profile kMicro{.common = {.name = "micro",
                                    .title = "TFLite Micro",
                                    .add_restrictions = add_micro_restrictions,
                                    .needs_fixed_sizes = true}};

}  // namespace tensorferry::tflite
