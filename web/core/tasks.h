#pragma once

#include <string>

namespace tensorferry::web {

/// Does a task on the files in the working folder. Both are JSON; see page/types.d.ts.
std::string answer(const std::string& request);

}  // namespace tensorferry::web
