#pragma once

#include <numbers>

// The fast form of Gelu is x/2 * (1 + tanh(kGeluTanhScale * (x + kGeluCubic * x^3))).
namespace tensorferry {

constexpr double kGeluTanhScale = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
constexpr double kGeluCubic = 0.044715;

}  // namespace tensorferry
