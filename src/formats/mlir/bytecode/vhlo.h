#pragma once

#include <string>
#include <string_view>
#include <vector>

// VHLO is StableHLO with a version on every op, so that a file means the same for years.
namespace tensorferry::mlir {

/// "stablehlo.gather" for "gather_v2".
std::string name_without_version(std::string_view vhlo_op);

/// The names of the op's attributes, in the order in which a file has their values. None for an op
/// without any, and for one between devices.
std::vector<std::string_view> vhlo_attribute_names(std::string_view vhlo_op);

}  // namespace tensorferry::mlir
