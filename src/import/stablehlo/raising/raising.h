#pragma once

#include "ir/builder.h"

namespace tensorferry::stablehlo {

/// `y`, or an equal of it by an op that StableHLO lacks and so spells out: a sigmoid, a
/// mean or an average pool, for example. It looks only a few nodes back. The passes then find
/// layers and composites as they do in any other source.
Value raised(Builder& b, Value y);

}  // namespace tensorferry::stablehlo
