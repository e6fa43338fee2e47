#include "support/os/failure.h"

#include "support/errors.h"

namespace tensorferry::os {

void fail_to(std::string_view action, const std::filesystem::path& path, std::error_code error) {
  throw FileError(fmt::format("cannot {} '{}': {}", action, path.string(), error.message()));
}

void fail_to(std::string_view action, const std::filesystem::path& path, std::errc error) {
  fail_to(action, path, std::make_error_code(error));
}

void reject_irregular_file(std::string_view action, const std::filesystem::path& path) {
  throw FileError(fmt::format("cannot {} '{}': not a regular file", action, path.string()));
}

}  // namespace tensorferry::os
