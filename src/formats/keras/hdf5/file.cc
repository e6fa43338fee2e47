#include "formats/keras/hdf5/file.h"

#include <algorithm>
#include <optional>
#include <set>
#include <utility>

#include "formats/keras/hdf5/dataset.h"
#include "formats/keras/hdf5/elements.h"
#include "formats/keras/hdf5/members.h"

namespace tensorferry::keras::hdf5 {
namespace {

constexpr std::string_view kSignature = "\x89HDF\r\n\x1a\n";
constexpr size_t kLongestPath = 8192;

/// A user's own block may come first, of 512 bytes times a power of two.
std::optional<size_t> find_superblock(std::string_view content) {
  for (size_t at = 0; at < content.size(); at = std::max<size_t>(2 * at, 512)) {
    if (content.substr(at).starts_with(kSignature)) return at;
  }
  return std::nullopt;
}

struct Superblock {
  Widths widths;
  Address root = kUndefined;
};

Superblock read_superblock(std::string_view content) {
  ByteReader start(content);
  start.skip(kSignature.size());
  const uint8_t version = start.byte();
  if (version > 3) throw Unsupported(fmt::format("is of HDF5's format {}", version));
  const bool is_old = version < 2;
  if (is_old) start.skip(4);
  const Widths widths{start.byte(), start.byte()};
  for (const size_t width : {widths.address, widths.length}) {
    if (width != 4 && width != 8) damaged("its HDF5 addresses have {} bytes", width);
  }
  start.skip(is_old ? 9 + 4 * version : 1);
  Cursor fields(start.rest(), widths);
  const Address base = fields.address();
  fields.skip(widths.address);
  if (const uint64_t size = fields.address() - base; size > content.size()) {
    damaged("it ends after {} of its {} bytes", content.size(), size);
  }
  if (is_old) fields.skip(widths.address + widths.length);
  return {widths, fields.address()};
}

[[noreturn]] void reject_other_file(const std::string& path) {
  throw Unsupported(fmt::format("takes '{}' from another file", path.substr(1)));
}

Tensor attribute_value(Storage& storage, Attribute attribute) {
  if (attribute.is_shared) throw Unsupported("has HDF5 objects that share a type or a message");
  const Ints shape = read_dataspace(attribute.dataspace).shape;
  const Datatype type = read_datatype(attribute.datatype);
  return decode_elements(storage, type, shape,
                         storage.share(attribute.data.take(stored_size(type, shape))));
}

Object read_object(const std::shared_ptr<Storage>& storage, const ObjectHeader& header) {
  Object object;
  for (const Attribute& attribute : attributes_of(*storage, header)) {
    storage->spend(sizeof attribute);
    object.attributes.emplace(attribute.name, [=] { return attribute_value(*storage, attribute); });
  }
  if (header.find(MessageType::kLayout)) {
    object.data = [storage, header] { return read_dataset(*storage, header); };
  }
  return object;
}

}  // namespace

bool has_signature(std::string_view content) { return find_superblock(content).has_value(); }

Objects read_file(const Bytes& content, std::shared_ptr<Allowance> allowance) {
  const std::optional<size_t> start = find_superblock(content.view());
  if (!start) damaged("it lacks HDF5's signature");
  const Bytes file = content.share(content.view().substr(*start));
  const Superblock superblock = read_superblock(file.view());
  const auto storage = std::make_shared<Storage>(file, superblock.widths, std::move(allowance));

  Objects objects;
  std::set<Address> groups;
  std::vector<std::pair<std::string, Address>> waiting{{"", superblock.root}};
  while (!waiting.empty()) {
    const auto [path, address] = std::move(waiting.back());
    waiting.pop_back();
    const ObjectHeader header(*storage, address);
    const Object& object = objects[path] = read_object(storage, header);
    if (object.data && !path.empty()) {
      if (is_stored_elsewhere(header)) reject_other_file(path);
      continue;
    }
    if (!groups.insert(address).second) {
      damaged("its group '{}' contains itself, or has two names", path);
    }
    for (const Link& link : links_of(*storage, header)) {
      storage->spend(sizeof(Object) + path.size() + link.name.size());
      std::string member = fmt::format("{}/{}", path, link.name);
      if (member.size() > kLongestPath)
        damaged("a path in it is longer than {} bytes", kLongestPath);
      if (link.kind == Link::kExternal) reject_other_file(member);
      if (link.kind == Link::kHard) waiting.emplace_back(std::move(member), link.object);
    }
  }
  return objects;
}

}  // namespace tensorferry::keras::hdf5
