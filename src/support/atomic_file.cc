#include "support/atomic_file.h"

#include <algorithm>

#include "support/drafts.h"
#include "support/os/failure.h"
#include "support/os/file_system.h"
#include "support/paths.h"

namespace tensorferry {
namespace {

namespace fs = std::filesystem;

constexpr size_t kGatheredBytes = size_t{64} << 10;
constexpr int64_t kReservedAhead = int64_t{16} << 20;

}  // namespace

AtomicFile::AtomicFile(std::string path) : path_(std::move(path)) {
  std::error_code error;
  const fs::file_status earlier = fs::status(path_, error);
  is_durable_ = earlier.type() != fs::file_type::not_found;
  if (is_durable_) {
    check(error);
    if (!fs::is_regular_file(earlier)) os::reject_irregular_file("write", path_);
    path_ = resolved(path_).string();
  }
  folder_ = fs::path(path_).parent_path() / ".";
  remove_abandoned_drafts(folder_);
  open_draft();
}

AtomicFile::AtomicFile(std::string path, fs::path folder, bool is_durable)
    : path_(std::move(path)), folder_(std::move(folder)), is_durable_(is_durable) {
  open_draft();
}

void AtomicFile::check(std::error_code error) const {
  if (error) os::fail_to("write", path_, error);
}

void AtomicFile::open_draft() {
  if (draft_.create_nameless(folder_, path_)) return;
  std::error_code error;
  draft_path_ =
      name_draft(folder_, [&](const fs::path& name) { return draft_.create(name, path_); }, error);
  check(error);
}

AtomicFile::~AtomicFile() {
  draft_.close();
  if (!draft_path_.empty()) os::remove_tree(draft_path_);
}

void AtomicFile::write(std::string_view bytes) {
  if (unwritten_.size() + bytes.size() > kGatheredBytes) write_now(std::exchange(unwritten_, {}));
  if (bytes.size() > kGatheredBytes) return write_now(bytes);
  unwritten_ += bytes;
}

void AtomicFile::finish() {
  write_now(std::exchange(unwritten_, {}));
  if (reserved_ > size_) check(draft_.truncate(size_));
  check(draft_.flush(is_durable_));
}

void AtomicFile::write_now(std::string_view bytes) {
  size_ += static_cast<int64_t>(bytes.size());
  // Writing is faster into blocks that the file has already. A full disk shows in the write.
  if (size_ > std::max(reserved_, kReservedAhead / 4)) {
    draft_.reserve(reserved_, size_ + kReservedAhead - reserved_);
    reserved_ = size_ + kReservedAhead;
  }
  check(draft_.write(bytes));
}

void AtomicFile::commit() {
  finish();
  // A link cannot replace a file, so in that case the draft needs a name of its own for a moment.
  if (draft_path_.empty() && draft_.link(path_)) {
    std::error_code error;
    draft_path_ =
        name_draft(folder_, [&](const fs::path& name) { return draft_.link(name); }, error);
    check(error);
  }
  if (!draft_path_.empty()) check(os::rename(draft_path_, path_));
  draft_path_.clear();
  draft_.close();
  if (is_durable_) os::sync_folder(fs::path(path_).parent_path());
}

}  // namespace tensorferry
