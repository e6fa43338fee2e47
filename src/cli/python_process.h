#pragma once

#include <exception>
#include <string>
#include <string_view>
#include <vector>

#include "cli/report_json.h"

namespace tensorferry::cli {

/// The user pressed Ctrl-C while Python ran.
class Interrupted : public std::exception {};

/// Has tensorferry/_command.py do a task, in $TENSORFERRY_PYTHON, or else in the Python beside this
/// program or on PATH. Relays its progress, and throws its errors as our own. `purpose` is what the
/// user asked for. Paths travel apart from the request, because they need not be UTF-8.
Json ask_python(std::string_view purpose, const Json& request,
                const std::vector<std::string>& paths);

}  // namespace tensorferry::cli
