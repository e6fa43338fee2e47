#pragma once

#include <cstdio>
#include <filesystem>
#include <string>
#include <vector>

// The surroundings of the running program. On Windows too, all text is UTF-8.
namespace tensorferry::os {

/// Makes the standard streams carry bytes as they are, and gives main()'s arguments.
std::vector<std::string> start_program(int argc, const char* const* argv);

/// Empty if the variable is not set.
std::string environment(const char* name);
std::filesystem::path temporary_folder();
/// Empty if it is not known.
std::filesystem::path own_folder();
int process_id();

bool is_terminal(std::FILE* stream);
/// Whether the stream is a terminal that obeys escape sequences, once asked to.
bool enable_escapes(std::FILE* stream);

}  // namespace tensorferry::os
