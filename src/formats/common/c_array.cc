#include "formats/common/c_array.h"

#include <fmt/core.h>

#include <filesystem>

#include "formats/common/output_files.h"
#include "support/files.h"
#include "support/paths.h"
#include "tensorferry/error.h"

namespace tensorferry {
namespace {

constexpr int kBytesInLine = 16;

// The file's name stays out of the text, which the identifier alone goes into.
constexpr const char* kHeaderText = R"(// Made by tensorferry.
#pragma once

#include <stddef.h>

extern const unsigned char {0}[];
extern const size_t {0}_size;
)";
constexpr const char* kSourceStart = R"(// Made by tensorferry.
#include <stddef.h>

alignas(16) extern const unsigned char {0}[] = {{)";
constexpr const char* kSourceEnd = R"(
}};
extern const size_t {0}_size = sizeof {0};
)";

/// The suffix keeps it from being a keyword. Leading and doubled underscores are reserved.
std::string array_name_for(const std::filesystem::path& path) {
  std::string name;
  for (const char letter : path.stem().string() + "_") {
    const bool is_digit = '0' <= letter && letter <= '9';
    if (is_digit && name.empty()) name = "model_";
    if (is_digit || ('a' <= letter && letter <= 'z') || ('A' <= letter && letter <= 'Z')) {
      name += letter;
    } else if (!name.empty() && name.back() != '_') {
      name += '_';
    }
  }
  return (name.empty() ? "model_" : name) + "tflite";
}

}  // namespace

bool is_cpp_source(const std::string& path) {
  const std::filesystem::path extension = std::filesystem::path(path).extension();
  return extension == ".cc" || extension == ".cpp";
}

CArrayFiles::CArrayFiles(const std::string& path, const std::vector<std::string>& source_files)
    : identifier_(array_name_for(path)),
      source_(other_than(source_files, path)),
      header_(
          other_than(source_files, std::filesystem::path(path).replace_extension(".h").string())) {}

void CArrayFiles::write(const std::function<void(const Output&)>& write_model) {
  source_.write(fmt::format(kSourceStart, identifier_));
  int64_t count = 0;
  const auto write_digits = [&](std::string_view bytes) {
    std::string text;
    for (const unsigned char byte : bytes) {
      fmt::format_to(std::back_inserter(text), "{}0x{:02x},",
                     count++ % kBytesInLine == 0 ? "\n  " : " ", byte);
    }
    source_.write(text);
  };
  write_to_sink(write_model, write_digits, kLargestMessage);
  source_.write(fmt::format(kSourceEnd, identifier_));
  header_.write(fmt::format(kHeaderText, identifier_));

  SourceWatch::conclude();
  source_.finish();
  // The header does not depend on the model, so an earlier source is as good with the new one.
  const bool adds_header = !is_present(header_.path());
  header_.commit();
  try {
    source_.commit();
  } catch (const FileError&) {
    std::error_code ignored;
    if (adds_header) std::filesystem::remove(header_.path(), ignored);
    throw;
  }
}

}  // namespace tensorferry
