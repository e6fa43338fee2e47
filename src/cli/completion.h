#pragma once

#include <string>

namespace CLI {
class App;
}

namespace tensorferry::cli {

/// A script with which `shell` completes what the help of `app` lists. Throws UsageError.
std::string completion_script(const CLI::App& app, const std::string& shell);

}  // namespace tensorferry::cli
