#include "formats/mlir/bytecode/tables.h"

#include <array>
#include <map>

#include "support/errors.h"
#include "support/text.h"

namespace tensorferry::mlir {
namespace {

enum SectionId : uint8_t {
  kStringSection = 0,
  kDialectSection = 1,
  kEntrySection = 2,
  kEntrySizeSection = 3,
  kOpSection = 4,
  kPropertySection = 8,
};

/// The major and the minor number. Patches change nothing in the format.
constexpr std::array<int64_t, 2> kNewestStablehlo = {1, 20};

Refusal too_new(std::string_view what, std::string_view known) {
  return Refusal(fmt::format("it is {}, and the newest that we read is {}", what, known),
                 "update tensorferry, or serialize the module for that version");
}

void check_producer(std::string_view producer) {
  constexpr std::string_view kPrefix = "StableHLO_v";
  if (!producer.starts_with(kPrefix)) return;
  const std::vector<std::string_view> parts = split(producer.substr(kPrefix.size()), '.');
  std::array<int64_t, 2> version{};
  for (size_t i = 0; i < std::min(parts.size(), version.size()); ++i) {
    version[i] = parse_integer(parts[i]).value_or(0);
  }
  if (version <= kNewestStablehlo) return;
  throw too_new(fmt::format("StableHLO {}.{}", version[0], version[1]),
                fmt::format("{}.{}", kNewestStablehlo[0], kNewestStablehlo[1]));
}

/// The sizes come last to first, and each counts a terminating zero.
std::vector<std::string_view> read_strings(Cursor cursor) {
  const std::vector<uint64_t> sizes = cursor.list([&] { return cursor.number(); });
  std::vector<std::string_view> strings;
  for (size_t i = sizes.size(); i-- > 0;) {
    if (sizes[i] == 0) damaged("a string has no end");
    strings.push_back(cursor.bytes(sizes[i]).substr(0, sizes[i] - 1));
  }
  return strings;
}

/// Gives the names of the dialects.
std::vector<std::string_view> read_op_names(Cursor cursor, std::string_view file,
                                            BytecodeTables& tables) {
  const auto name_and_flag = [&](BytecodeVersion first_with_flag) {
    const auto [index, flag] = tables.version >= first_with_flag
                                   ? cursor.flagged()
                                   : Cursor::Flagged{cursor.number(), false};
    return std::pair(entry_of(tables.strings, index, "a string"), flag);
  };
  std::vector<std::string_view> dialects = cursor.list([&] {
    const auto [name, has_version] = name_and_flag(kHasDialectVersions);
    if (has_version) read_section(cursor, file);
    return name;
  });
  if (tables.version >= kOmitsUnknownLocations) cursor.number();  // The count of all op names.
  while (!cursor.rest().empty()) {
    const std::string_view dialect = entry_of(dialects, cursor.number(), "a dialect");
    for (uint64_t count = cursor.number(); count > 0; --count) {
      const auto [name, was_registered] = name_and_flag(kHasProperties);
      tables.op_names.push_back({dialect, name, was_registered});
    }
  }
  return dialects;
}

void read_entries(Cursor sizes, Cursor data, const std::vector<std::string_view>& dialects,
                  BytecodeTables& tables) {
  const uint64_t attribute_count = sizes.number();
  sizes.number();  // The types are all the rest.
  while (!sizes.rest().empty()) {
    const std::string_view dialect = entry_of(dialects, sizes.number(), "a dialect");
    for (uint64_t count = sizes.number(); count > 0; --count) {
      const auto [size, is_encoded] = sizes.flagged();
      auto& table = tables.attributes.size() < attribute_count ? tables.attributes : tables.types;
      table.push_back({dialect, data.bytes(size), is_encoded});
    }
  }
}

}  // namespace

Section read_section(Cursor& cursor, std::string_view file) {
  constexpr uint8_t kIsAligned = 0x80;
  const uint8_t mark = cursor.byte();
  const uint64_t size = cursor.number();
  if ((mark & kIsAligned) != 0) {
    const uint64_t alignment = cursor.number();
    if (!std::has_single_bit(alignment)) damaged("a section has the alignment {}", alignment);
    const auto position = static_cast<uint64_t>(cursor.rest().data() - file.data());
    cursor.bytes(-position % alignment);
  }
  return {static_cast<uint8_t>(mark & ~kIsAligned), cursor.bytes(size)};
}

BytecodeTables read_tables(std::string_view file) {
  Cursor cursor(file);
  cursor.bytes(kBytecodeMagic.size());
  BytecodeTables tables{.version = cursor.number()};
  if (tables.version > kNewestBytecode) {
    throw too_new(fmt::format("MLIR bytecode {}", tables.version), std::to_string(kNewestBytecode));
  }
  check_producer(cursor.bytes(cursor.rest().find('\0')));
  cursor.byte();

  std::map<uint8_t, std::string_view> sections;
  while (!cursor.rest().empty()) {
    const auto [id, data] = read_section(cursor, file);
    if (!sections.emplace(id, data).second) damaged("it has section {} twice", id);
  }
  const auto section = [&](SectionId id) {
    if (!sections.contains(id)) damaged("it is cut short: section {} is missing", int{id});
    return Cursor(sections.at(id));
  };
  tables.strings = read_strings(section(kStringSection));
  const auto dialects = read_op_names(section(kDialectSection), file, tables);
  read_entries(section(kEntrySizeSection), section(kEntrySection), dialects, tables);
  tables.ops = section(kOpSection).rest();
  if (tables.version >= kHasProperties) {
    Cursor properties = section(kPropertySection);
    tables.properties = properties.list([&] { return properties.blob(); });
  }
  return tables;
}

}  // namespace tensorferry::mlir
