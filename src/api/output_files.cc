#include "api/output_files.h"

#include <algorithm>
#include <filesystem>

#include "support/crc32c.h"
#include "support/errors.h"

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

std::string other_than(const std::vector<std::string>& source_files, const std::string& path) {
  if (!is_among(source_files, path)) return path;
  throw UsageError(fmt::format("the output '{}' is a file of the model itself", path));
}

bool is_data_file_of(const std::string& output, std::string_view name) {
  if (!name.starts_with(output + ".")) return false;
  name.remove_prefix(output.size() + 1);
  return name.find_first_not_of("0123456789abcdef") == kChecksumDigits &&
         name.substr(kChecksumDigits) == kDataExtension;
}

}  // namespace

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
  return fs::path(data.path()).filename();
}

void OutputFiles::commit() {
  std::error_code ignored;
  const bool adds_data = data_ && !fs::exists(data_->path(), ignored);
  file_.flush();
  if (data_) data_->commit();
  try {
    file_.commit();
  } catch (const FileError&) {
    if (adds_data) fs::remove(data_->path(), ignored);
    throw;
  }
  remove_stale_data_files();
}

/// The new output is whole by now, so what cannot be listed or removed is no reason to fail.
void OutputFiles::remove_stale_data_files() const {
  const fs::path output = file_.path();
  const std::string stem = output.filename();
  const fs::path current = fs::path(data_path()).filename();
  std::error_code error;
  for (fs::directory_iterator entry(output.parent_path() / ".", error), end; entry != end;
       entry.increment(error)) {
    const fs::path name = entry->path().filename();
    if (is_data_file_of(stem, name.native()) && name != current &&
        !is_among(source_files_, entry->path())) {
      fs::remove(entry->path(), error);
    }
  }
}

}  // namespace tensorferry
