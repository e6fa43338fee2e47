#pragma once

#include <string_view>
#include <system_error>

namespace tensorferry::os {

/// What std::from_chars says of all of `text`, also where libc++ lacks that for floats.
std::errc parse_real(std::string_view text, double& value);

}  // namespace tensorferry::os
