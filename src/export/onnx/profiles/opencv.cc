#include "export/onnx/profile.h"

namespace tensorferry::onnx {
namespace {

void add_opencv_restrictions(Restrictions& /*restrictions*/) {}

}  // namespace

constexpr Profile kOpenCv{
    .common = {.name = "opencv", .title = "OpenCV", .add_restrictions = add_opencv_restrictions}};

}  // namespace tensorferry::onnx
