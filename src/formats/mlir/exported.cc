#include "formats/mlir/exported.h"

#include "formats/common/damage.h"
#include "formats/common/flat_table.h"
#include "formats/mlir/read.h"
#include "support/text.h"

namespace tensorferry::mlir {
namespace {

struct ExportedSlot {
  static constexpr int kArgumentTree = 2;
  static constexpr int kArgumentTypes = 3;
  static constexpr int kPlatforms = 9;
  static constexpr int kModule = 13;
  static constexpr int kCallingConvention = 14;
  static constexpr int kKeptArguments = 15;
  // Newer files list each distinct type once.
  static constexpr int kDistinctTypes = 19;
  static constexpr int kArgumentTypeIndices = 22;
};

struct TreeSlot {
  static constexpr int kKind = 0;
  static constexpr int kChildren = 1;
  static constexpr int kKeys = 2;
};

struct ArrayTypeSlot {
  static constexpr int kShape = 1;
  static constexpr int kDtype = 2;
};

constexpr int kLeafKind = 0;
constexpr int kNewestCallingConvention = 10;

/// Reads the parts that a FlatBuffer may share, and so could repeat without end.
class ExportedReader {
 public:
  explicit ExportedReader(std::string_view file) : file_(file), room_(kRoomPerByte * file.size()) {}

  std::vector<std::string> strings(const FlatTable& table, int slot) {
    std::vector<std::string> all;
    const std::string_view offsets = table.bytes(slot, sizeof(uint32_t));
    for (size_t i = 0; i < offsets.size(); i += sizeof(uint32_t)) {
      const uint64_t start = offsets.data() - file_.data() + i + load<uint32_t>(offsets, i);
      all.emplace_back(checked_span(file_, start + sizeof(uint32_t), load<uint32_t>(file_, start)));
      take_room(1 + all.back().size());
    }
    return all;
  }

  /// The tree is a pair of the positional arguments and those with a keyword.
  std::vector<Exported::Argument> leaves(const FlatTable& tree) {
    const std::vector<FlatTable> halves = tree.tables(TreeSlot::kChildren);
    if (halves.size() != 2) damaged("the tree of its arguments is not a pair");
    std::vector<Exported::Argument> all;
    std::vector<std::pair<FlatTable, std::string>> pending{{halves[1], "kwargs"},
                                                           {halves[0], "args"}};
    while (!pending.empty()) {
      const auto [node, path] = std::move(pending.back());
      pending.pop_back();
      if (node.choice(TreeSlot::kKind) == kLeafKind) all.push_back({path});
      const std::vector<FlatTable> children = node.tables(TreeSlot::kChildren);
      const std::vector<std::string> keys = strings(node, TreeSlot::kKeys);
      for (size_t i = children.size(); i-- > 0;) {
        pending.emplace_back(children[i], i < keys.size() ? fmt::format("{}['{}']", path, keys[i])
                                                          : fmt::format("{}[{}]", path, i));
        take_room(pending.back().second.size());
      }
    }
    return all;
  }

  void read_type(const FlatTable& type, Exported::Argument& argument) {
    using enum DType;
    static const std::vector<ElementType> kDtypes = {kBool,
                                                     kI8,
                                                     kI16,
                                                     kI32,
                                                     kI64,
                                                     kU8,
                                                     kU16,
                                                     kU32,
                                                     kU64,
                                                     kF16,
                                                     kF32,
                                                     kF64,
                                                     ElementType::complex(kF32),
                                                     ElementType::complex(kF64),
                                                     kBF16};
    const auto code = static_cast<size_t>(type.choice(ArrayTypeSlot::kDtype));
    if (code < kDtypes.size()) argument.type = kDtypes[code];
    for (const std::string& size : strings(type, ArrayTypeSlot::kShape)) {
      argument.shape.push_back(std::max<int64_t>(parse_integer(size).value_or(-1), -1));
    }
  }

 private:
  static constexpr size_t kRoomPerByte = 64;

  void take_room(size_t bytes) {
    if (bytes > room_) damaged("it unfolds to {} times its size", kRoomPerByte);
    room_ -= bytes;
  }

  std::string_view file_;
  size_t room_;
};

std::vector<FlatTable> argument_types(const FlatTable& root) {
  if (!root.has(ExportedSlot::kArgumentTypeIndices)) {
    return root.tables(ExportedSlot::kArgumentTypes);
  }
  const std::vector<FlatTable> distinct = root.tables(ExportedSlot::kDistinctTypes);
  std::vector<FlatTable> types;
  for (const int64_t index : root.integers<uint32_t>(ExportedSlot::kArgumentTypeIndices)) {
    if (index >= std::ssize(distinct)) damaged("it lacks the type of an argument");
    types.push_back(distinct[index]);
  }
  return types;
}

}  // namespace

bool is_exported(std::string_view content) {
  try {
    // A file that is cut short still has the start of its module.
    const std::string_view start = FlatTable::root_of(content).bytes(ExportedSlot::kModule, 0);
    return start.data() != nullptr && is_bytecode(content.substr(start.data() - content.data()));
  } catch (const Damage&) {
    return false;
  }
}

Exported read_exported(const Bytes& content) {
  const FlatTable root = FlatTable::root_of(content.view());
  if (const int version = root.scalar<uint16_t>(ExportedSlot::kCallingConvention);
      version > kNewestCallingConvention) {
    throw Refusal(
        fmt::format("it has JAX's calling convention {}, and the newest that we read is {}",
                    version, kNewestCallingConvention),
        "update tensorferry");
  }
  ExportedReader reader(content.view());
  Exported exported{content.share(root.bytes(ExportedSlot::kModule)),
                    reader.strings(root, ExportedSlot::kPlatforms),
                    reader.leaves(root.table(ExportedSlot::kArgumentTree))};
  const std::vector<FlatTable> types = argument_types(root);
  if (types.size() != exported.arguments.size()) damaged("it has not one type for each argument");
  for (size_t i = 0; i < types.size(); ++i) reader.read_type(types[i], exported.arguments[i]);
  for (const int64_t index : root.integers<uint16_t>(ExportedSlot::kKeptArguments)) {
    if (index >= std::ssize(types)) damaged("its module takes an argument that it lacks");
    exported.arguments[index].is_kept = true;
  }
  return exported;
}

}  // namespace tensorferry::mlir
