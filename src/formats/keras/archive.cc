#include "formats/keras/archive.h"

#include <minizip/unzip.h>

#include <algorithm>
#include <climits>
#include <map>
#include <utility>

#include "support/buffer.h"
#include "support/pages.h"

namespace tensorferry::keras {
namespace {

constexpr const char* kUnpackIt = "unpack it and give the folder";

void expect_ok(int status) {
  if (status != UNZ_OK) damaged("its zip directory is corrupt");
}

bool leads_out(const std::string& name) {
  return name.starts_with('/') || name.find(":/") == 1 ||
         ("/" + name + "/").find("/../") != std::string::npos;
}

uLong crc_of(std::string_view bytes) {
  uLong crc = 0;
  read_in_steps(bytes, [&](std::string_view step) {
    crc = crc32_z(crc, reinterpret_cast<const Bytef*>(step.data()), step.size());
  });
  return crc;
}

}  // namespace

struct Archive::State {
  /// What minizip reads in place of a file.
  struct Stream {
    std::string_view content;
    uint64_t position = 0;

    static Stream& of(voidpf stream) { return *static_cast<Stream*>(stream); }

    zlib_filefunc64_def functions() {
      return {.zopen64_file = [](voidpf self, const void*, int) { return self; },
              .zread_file = [](voidpf self, voidpf, void* to, uLong size) -> uLong {
                return of(self).read(static_cast<char*>(to), size);
              },
              .ztell64_file = [](voidpf self, voidpf) -> ZPOS64_T { return of(self).position; },
              .zseek64_file = [](voidpf self, voidpf, ZPOS64_T offset, int origin) -> long {
                return of(self).seek(offset, origin) ? 0 : -1;
              },
              .zclose_file = [](voidpf, voidpf) { return 0; },
              .zerror_file = [](voidpf, voidpf) { return 0; },
              .opaque = this};
    }

    size_t read(char* to, size_t size) {
      const size_t copied = content.copy(to, size, position);
      if (copied > 1) mark_read(content.substr(position, copied));
      position += copied;
      return copied;
    }

    bool seek(uint64_t offset, int origin) {
      if (origin == ZLIB_FILEFUNC_SEEK_CUR) offset += position;
      if (origin == ZLIB_FILEFUNC_SEEK_END) offset += content.size();
      if (offset <= content.size()) position = offset;
      return position == offset;
    }
  };

  struct Member {
    unz_file_info64 info;
    unz64_file_pos place;
  };

  Bytes content;
  Stream stream{content.view()};
  std::unique_ptr<std::remove_pointer_t<unzFile>, int (*)(unzFile)> zip{nullptr, unzClose};
  std::map<std::string, Member> members;

  /// These two give the open member, or less of it if it is cut short.
  [[nodiscard]] Bytes stored(uint64_t size) const {
    const uint64_t start =
        std::min<uint64_t>(unzGetCurrentFileZStreamPos64(zip.get()), content.size());
    return content.share(content.view().substr(start, size));
  }

  [[nodiscard]] Bytes inflated(uint64_t size) const {
    const Buffer buffer(size);
    uint64_t done = 0;
    for (int count = 1; count > 0 && done < size; done += std::max(count, 0)) {
      count = unzReadCurrentFile(zip.get(), buffer.data() + done,
                                 std::min<uint64_t>(size - done, INT_MAX));
    }
    return buffer.bytes().share({buffer.data(), done});
  }
};

Archive::Archive(Bytes content, Allowance& allowance)
    : state_(std::make_unique<State>(std::move(content))) {
  zlib_filefunc64_def functions = state_->stream.functions();
  state_->zip.reset(unzOpen2_64("", &functions));
  unzFile zip = state_->zip.get();
  if (zip == nullptr) damaged("the list of members is missing from the end of its zip archive");
  for (int status = unzGoToFirstFile(zip); status != UNZ_END_OF_LIST_OF_FILE;
       status = unzGoToNextFile(zip)) {
    expect_ok(status);
    State::Member member{};
    expect_ok(unzGetCurrentFileInfo64(zip, &member.info, nullptr, 0, nullptr, 0, nullptr, 0));
    std::string name(member.info.size_filename, '\0');
    expect_ok(
        unzGetCurrentFileInfo64(zip, nullptr, name.data(), name.size(), nullptr, 0, nullptr, 0));
    expect_ok(unzGetFilePos64(zip, &member.place));
    std::ranges::replace(name, '\\', '/');
    if (leads_out(name)) damaged("its member '{}' leads out of it", name);
    allowance.spend(member.info.uncompressed_size);
    // Of two with one name, Python reads the last.
    state_->members.insert_or_assign(std::move(name), member);
  }
}

Archive::~Archive() = default;

std::vector<std::string> Archive::names() const {
  std::vector<std::string> names;
  for (const auto& [name, member] : state_->members) names.push_back(name);
  return names;
}

std::optional<Bytes> Archive::find(const std::string& name) {
  constexpr uLong kIsEncrypted = 1;
  const auto found = state_->members.find(name);
  if (found == state_->members.end()) return std::nullopt;
  const auto& [info, place] = found->second;
  if ((info.flag & kIsEncrypted) != 0) throw Unsupported("is encrypted", kUnpackIt);
  const bool is_deflated = info.compression_method == Z_DEFLATED;
  if (!is_deflated && info.compression_method != 0) {
    throw Unsupported(fmt::format("is compressed with zip's method {}", info.compression_method),
                      kUnpackIt);
  }
  expect_ok(unzGoToFilePos64(state_->zip.get(), &place));
  expect_ok(unzOpenCurrentFile(state_->zip.get()));
  const uint64_t size = info.uncompressed_size;
  Bytes member = is_deflated ? state_->inflated(size) : state_->stored(size);
  if (member.size() != size || crc_of(member.view()) != info.crc) {
    damaged("its member '{}' fails its checksum", name);
  }
  return member;
}

}  // namespace tensorferry::keras
