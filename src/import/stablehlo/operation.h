#pragma once

#include <set>

#include "formats/mlir/stored_module.h"
#include "import/common/source_op.h"

namespace tensorferry::stablehlo {

/// Runs the ops of a region, for the translator of the op that holds or calls it.
class RegionRunner {
 public:
  virtual ~RegionRunner() = default;

  [[nodiscard]] virtual const mlir::StoredModule& module() const = 0;
  /// With `maps`, see Operation::map_region.
  virtual Operands run(const mlir::StoredRegion& region, const Operands& arguments,
                       const std::string& caller_path, bool maps) = 0;
};

/// A StableHLO op with its operands imported, as a translator sees it. It remembers which
/// attributes were read. formats/mlir/stored_module.h says how those are named.
///
/// A custom call is seen as an op of its own: the entries of its `backend_config` are attributes,
/// and its `called_computations` are regions.
class Operation : public SourceOp {
 public:
  Operation(Import& import, RegionRunner& runner, const mlir::StoredOp& op, std::string path,
            Operands operands);
  /// The same op on other operands, such as one part of the complex ones.
  [[nodiscard]] Operation on(Operands operands) const;

  [[nodiscard]] const mlir::StoredOp& stored() const { return op_; }
  [[nodiscard]] const mlir::StoredModule& module() const { return runner_.module(); }

  // Attributes. Text leaves out those that have their default, and bytecode does not.

  /// Null if it is absent.
  [[nodiscard]] const mlir::Attribute* find(std::string_view name) const;
  [[nodiscard]] int64_t integer(std::string_view name, std::optional<int64_t> absent = {}) const;
  /// False if it is absent.
  [[nodiscard]] bool flag(std::string_view name) const { return integer(name, 0) != 0; }
  [[nodiscard]] double real(std::string_view name) const;
  /// A string, a symbol, or the case of an enumeration.
  [[nodiscard]] std::string text(std::string_view name,
                                 std::optional<std::string_view> absent = {}) const;
  [[nodiscard]] const mlir::Elements& elements(std::string_view name) const;
  /// Integers or booleans, in row-major order. Empty if it is absent.
  [[nodiscard]] Ints integers(std::string_view name) const;
  /// Exactly `count` of them. If it is absent or empty, each is `absent`.
  [[nodiscard]] Ints integers(std::string_view name, int64_t count, int64_t absent) const;
  /// Axes below `rank`, none of them twice.
  [[nodiscard]] Ints axes(std::string_view name, int64_t rank) const;
  [[nodiscard]] int64_t axis(std::string_view name, int64_t rank) const;

  // What the module declares. The importer holds the results to it.

  [[nodiscard]] const mlir::StoredType& operand_type(int64_t position) const;
  [[nodiscard]] int64_t result_count() const { return std::ssize(op_.results); }
  [[nodiscard]] const mlir::StoredType& result_type(int64_t position = 0) const;
  /// For a complex result, that of its parts.
  [[nodiscard]] DType result_dtype(int64_t position = 0) const {
    return result_type(position).element.dtype();
  }
  /// Refuses a result with an open size.
  [[nodiscard]] Dims result_shape(int64_t position = 0) const;

  // Regions.

  [[nodiscard]] int64_t region_count() const;
  [[nodiscard]] const mlir::StoredRegion& region(int64_t position) const;
  /// Some of the results may have failed.
  [[nodiscard]] Operands call_region(int64_t position, const Operands& arguments) const;
  /// Applies a region that is written for scalars to each element of the arguments. They broadcast,
  /// and a result is only as large as those that it depends on. Its ops must be elementwise.
  [[nodiscard]] Operands map_region(int64_t position, const Operands& arguments) const;
  [[nodiscard]] Operands call_function(std::string_view name, const Operands& arguments) const;

  /// Refuses an attribute that was not read, unless it is `harmless` or only an annotation.
  void require_all_read(const std::vector<std::string_view>& harmless) const;

 private:
  [[nodiscard]] const mlir::Attribute& attribute(std::string_view name) const;
  [[nodiscard]] const mlir::StoredRegion& body_of(std::string_view function) const;

  RegionRunner& runner_;
  const mlir::StoredOp& op_;
  /// Shared with the copies that `on` makes.
  std::shared_ptr<std::set<std::string, std::less<>>> read_;
};

}  // namespace tensorferry::stablehlo
