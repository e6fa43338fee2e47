#include "formats/mlir/bytecode/ops.h"

#include "formats/mlir/bytecode/entries.h"
#include "formats/mlir/bytecode/vhlo.h"

namespace tensorferry::mlir {
namespace {

/// The bits that say which parts of an op follow its name.
enum OpPart : uint8_t {
  kAttributesPart = 1 << 0,
  kResultsPart = 1 << 1,
  kOperandsPart = 1 << 2,
  kSuccessorsPart = 1 << 3,
  kRegionsPart = 1 << 4,
  kUseOrdersPart = 1 << 5,
  kPropertiesPart = 1 << 6,
};

/// The order in which MLIR links the uses of values means nothing to the program.
void skip_use_orders(Cursor& in, size_t value_count) {
  const bool are_several = value_count > 1;
  for (uint64_t orders = are_several ? in.number() : 1; orders > 0; --orders) {
    if (are_several) in.number();
    for (uint64_t uses = in.flagged().number; uses > 0; --uses) in.number();
  }
}

class BytecodeReader {
 public:
  explicit BytecodeReader(Assembler& assembler)
      : assembler_(assembler),
        tables_(read_tables(assembler.content().view())),
        entries_(tables_, assembler) {
    for (const BytecodeTables::OpName& name : tables_.op_names) kinds_.push_back(kind_of(name));
  }

  StoredRegion read() {
    Cursor in(tables_.ops);
    scopes_.emplace_back();
    return block(in);
  }

 private:
  struct OpKind {
    std::string_view name;
    std::vector<std::string_view> attribute_names;
  };

  /// The values of an open region. They are numbered on from the last of the region round it,
  /// unless it is isolated from that.
  struct Scope {
    uint64_t first = 0;
    uint64_t count = 0;
    ValueIds defined;
  };

  OpKind kind_of(const BytecodeTables::OpName& op) {
    if (op.dialect == "stablehlo" || op.dialect == "mhlo") {
      throw Refusal(
          fmt::format("it is bytecode of the {} dialect, which has no stable form", op.dialect),
          "serialize it as a portable artifact, as jax.export does, or print it as text");
    }
    assembler_.count_copy(op.dialect.size() + op.name.size());
    if (op.dialect != "vhlo") return {assembler_.keep(fmt::format("{}.{}", op.dialect, op.name))};
    return {assembler_.keep(name_without_version(op.name)), vhlo_attribute_names(op.name)};
  }

  ValueId operand(uint64_t number) const {
    auto scope = scopes_.rbegin();
    while (scope->first > number) ++scope;
    return entry_of(scope->defined, number - scope->first, "a value");
  }

  void define(const ValueIds& values) {
    ValueIds& defined = scopes_.back().defined;
    defined.insert(defined.end(), values.begin(), values.end());
  }

  StoredRegion region(Cursor& in, bool is_isolated) {
    const Nesting nesting = assembler_.nest();
    const uint64_t blocks = in.number();
    if (blocks == 0) return {};
    if (blocks > 1) damaged("a region has {} blocks, where StableHLO has one", blocks);
    const uint64_t first = is_isolated ? 0 : scopes_.back().first + scopes_.back().count;
    scopes_.push_back({first, in.number()});
    StoredRegion read = block(in);
    scopes_.pop_back();
    return read;
  }

  StoredRegion block(Cursor& in) {
    StoredRegion read;
    const auto [op_count, has_arguments] = in.flagged();
    if (has_arguments) read_arguments(in, read);
    for (uint64_t i = 0; i < op_count; ++i) read.ops.push_back(op(in));
    Assembler::end_region(read);
    return read;
  }

  void read_arguments(Cursor& in, StoredRegion& region) {
    region.arguments = in.list([&] {
      const auto [type, has_location] = tables_.version >= kOmitsUnknownLocations
                                            ? in.flagged()
                                            : Cursor::Flagged{in.number(), true};
      region.argument_names.push_back(has_location ? entries_.location(in.number()).name : "");
      return assembler_.value(entries_.type(type));
    });
    define(region.arguments);
    if (tables_.version >= kHasUseListOrders && in.byte() != 0) {
      skip_use_orders(in, region.arguments.size());
    }
  }

  StoredOp op(Cursor& in) {
    const uint64_t name = in.number();
    const OpKind& kind = entry_of(kinds_, name, "the name of an op");
    const uint8_t parts = in.byte();
    StoredOp read{.name = kind.name, .location = entries_.location(in.number())};
    if ((parts & kAttributesPart) != 0) add_attributes(read, in.number());
    if ((parts & kPropertiesPart) != 0 && !tables_.op_names[name].was_registered) {
      add_attributes(read, in.number());
    } else if ((parts & kPropertiesPart) != 0) {
      Cursor values(entry_of(tables_.properties, in.number(), "the properties of an op"));
      for (const std::string_view attribute : kind.attribute_names) {
        read.attributes.emplace(attribute, entries_.attribute(values.number()));
      }
    }
    if ((parts & kResultsPart) != 0) {
      read.results = in.list([&] { return assembler_.value(entries_.type(in.number())); });
    }
    if ((parts & kOperandsPart) != 0) read.operands = in.list([&] { return operand(in.number()); });
    if ((parts & kSuccessorsPart) != 0) damaged("an op jumps, which none of StableHLO does");
    if ((parts & kUseOrdersPart) != 0) skip_use_orders(in, read.results.size());
    if ((parts & kRegionsPart) != 0) read.regions = regions(in);
    define(read.results);
    return read;
  }

  void add_attributes(StoredOp& op, uint64_t dictionary) {
    const auto* attributes = entries_.attribute(dictionary)->as<Attributes>();
    if (attributes == nullptr) damaged("the attributes of an op are no dictionary");
    for (const auto& entry : *attributes) {
      assembler_.count_copy(sizeof entry + entry.first.size());
      op.attributes.insert(entry);
    }
  }

  std::vector<StoredRegion> regions(Cursor& in) {
    const auto [count, are_isolated] = in.flagged();
    const bool have_section = count > 0 && are_isolated && tables_.version >= kHasNestedSections;
    Cursor section(have_section ? read_section(in, assembler_.content().view()).data : "");
    std::vector<StoredRegion> read;
    while (read.size() < count) read.push_back(region(have_section ? section : in, are_isolated));
    return read;
  }

  Assembler& assembler_;
  const BytecodeTables tables_;
  Entries entries_;
  std::vector<OpKind> kinds_;
  /// The first starts at 0.
  std::vector<Scope> scopes_;
};

}  // namespace

StoredRegion read_bytecode(Assembler& assembler) { return BytecodeReader(assembler).read(); }

}  // namespace tensorferry::mlir
