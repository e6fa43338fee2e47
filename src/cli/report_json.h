#pragma once

#include <string>

#include "tensorferry/tensorferry.h"

namespace tensorferry::cli {

/// Every field of the report under its own name, in ASCII. What is unknown is null.
std::string report_as_json(const Report& report);

}  // namespace tensorferry::cli
