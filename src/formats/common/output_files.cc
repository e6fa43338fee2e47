#include "formats/common/output_files.h"

#include <algorithm>
#include <filesystem>
#include <limits>

#include "support/crc32c.h"
#include "support/drafts.h"
#include "support/errors.h"
#include "support/files.h"
#include "support/pages.h"
#include "support/paths.h"
#include "support/text.h"

namespace tensorferry {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kDataExtension = ".data";
constexpr size_t kChecksumDigits = 8;

bool is_among(const std::vector<std::string>& files, const fs::path& path) {
  std::error_code absent;
  return std::ranges::any_of(files,
                             [&](const auto& file) { return fs::equivalent(file, path, absent); });
}

bool is_data_file(const fs::path& path) {
  const std::string digits = path.stem().extension().string();
  return path.extension() == kDataExtension && digits.size() == 1 + kChecksumDigits &&
         digits.find_first_not_of("0123456789abcdef", 1) == digits.npos;
}

/// Whether `file` could be a model, in ONNX's binary or text forms, and holds the data file's name.
bool names(const fs::path& file, const fs::path& data_file) {
  const Bytes content = map_file(file);
  // A binary one opens with its version's field.
  const bool could_be_model = content.view().starts_with('\x08') || is_text(content.view());
  if (!could_be_model || content.size() > std::numeric_limits<int32_t>::max()) return false;
  const std::string name = data_file.filename().string();
  bool found = false;
  read_in_steps(content.view(), [&](std::string_view step) {
    const size_t at = step.data() - content.data();
    found = found || content.view().substr(at, step.size() + name.size()).find(name) != name.npos;
  });
  return found;
}

/// The data files that `output` names and no other file beside it does, such as a copy of it.
std::vector<std::string> data_files_of_only(const fs::path& output) {
  if (!is_file(output)) return {};
  try {
    return watching_sources([&] {
      std::vector<std::string> others = paths_in(output.parent_path());
      std::erase_if(others, [&](const fs::path& path) {
        return !is_file(path) || is_draft(path) || resolved(path) == resolved(output);
      });
      std::vector<std::string> own;
      for (const std::string& data : others) {
        const auto needs_it = [&](const fs::path& path) {
          return !is_data_file(path) && names(path, data);
        };
        if (is_data_file(data) && needs_it(output) && std::ranges::none_of(others, needs_it)) {
          own.push_back(data);
        }
      }
      return own;
    });
  } catch (const FileError&) {
    return {};  // What cannot be read may be a model that needs them.
  }
}

}  // namespace

std::string other_than(const std::vector<std::string>& source_files, const std::string& path) {
  if (!is_among(source_files, path)) return path;
  throw UsageError(fmt::format("the output '{}' is a file of the model itself", path));
}

OutputFiles::OutputFiles(const std::string& path, std::vector<std::string> source_files)
    : source_files_(std::move(source_files)), file_(other_than(source_files_, path)) {}

Output OutputFiles::output(int64_t largest_message) {
  return {[this](std::string_view bytes) { file_.write(bytes); },
          [this](const FileContent& content) { return write_data_file(content); }, largest_message};
}

std::string OutputFiles::write_data_file(const FileContent& content) {
  // Begun at the output's path, it gets the same permissions.
  AtomicFile& data = data_.emplace(file_.path());
  uint32_t checksum = 0;
  content.write([&](std::string_view bytes) {
    checksum = crc32c(bytes, checksum);
    data.write(bytes);
  });
  data.redirect(other_than(source_files_, fmt::format("{}.{:0{}x}{}", file_.path(), checksum,
                                                      kChecksumDigits, kDataExtension)));
  return fs::path(data.path()).filename().string();
}

void OutputFiles::commit() {
  const std::vector<std::string> replaced = data_files_of_only(file_.path());
  if (data_) data_->commit();
  file_.commit();
  // The new output is whole by now, so what cannot be removed is no reason to fail.
  std::error_code ignored;
  for (const std::string& path : replaced) {
    if (!is_among({data_path()}, path) && !is_among(source_files_, path)) fs::remove(path, ignored);
  }
}

void OutputFiles::commit_all(std::deque<OutputFiles>& outputs) {
  SourceWatch::conclude();
  std::vector<std::string> added;
  for (OutputFiles& each : outputs) {
    each.file_.finish();
    if (each.data_) each.data_->finish();
    for (const std::string& path : {each.file_.path(), each.data_path()}) {
      if (!path.empty() && !is_present(path)) added.push_back(path);
    }
  }
  try {
    for (OutputFiles& each : outputs) each.commit();
  } catch (const FileError&) {
    std::error_code ignored;
    for (const std::string& path : added) fs::remove(path, ignored);
    throw;
  }
}

void write_to_sink(const std::function<void(const Output&)>& write, const ByteSink& sink,
                   int64_t largest_message) {
  constexpr size_t kHeldBytes = size_t{4} << 20;
  std::string held;
  const auto pass_on = [&] {
    SourceWatch::require_unchanged();
    sink(held);
    held.clear();
  };
  const auto hold = [&](std::string_view bytes) {
    held += bytes;
    if (held.size() >= kHeldBytes) pass_on();
  };
  const auto refuse_data_file = [](const FileContent& /*content*/) -> std::string {
    throw UsageError(
        "a model over 2 GB keeps its weights in a second file, so it cannot go to standard output "
        "or be returned in memory; give a path to write it to");
  };
  write({hold, refuse_data_file, largest_message});
  pass_on();
}

}  // namespace tensorferry
