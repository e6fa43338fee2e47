#pragma once

#include <string>
#include <string_view>
#include <utility>

#include "tensorferry/tensorferry.h"

namespace tensorferry::fuzz {

/// Each target defines this. It may throw only the errors that the public API documents.
void run(std::string_view input);

/// Writes a file in this process's scratch folder, and returns its path.
std::string write_file(const std::string& name, std::string_view content);

/// The input as two files: a text, and whatever follows its first NUL.
std::pair<std::string_view, std::string_view> split_at_nul(std::string_view input);

/// Converts without writing, to a target that follows from the input's length.
void convert_somehow(const std::string& model, std::string_view input, Options options = {});

}  // namespace tensorferry::fuzz
