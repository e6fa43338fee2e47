#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "formats/tf/graph_def.h"

namespace tensorferry::tf {

/// The type that a file means by this number.
DataType data_type_numbered(int64_t number);

/// The type that a text file means by a symbol such as DT_FLOAT or DT_FLOAT_REF.
std::optional<DataType> data_type_spelt(std::string_view symbol);

}  // namespace tensorferry::tf
