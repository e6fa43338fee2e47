#pragma once

#include "import/stablehlo/program.h"
#include "import/stablehlo/translation.h"

namespace tensorferry::stablehlo {

/// The declared type of each tensor that failed, by path.
using FailedTypes = std::unordered_map<std::string, const mlir::StoredType*>;

/// Runs the ops of a module in their order for one import, and inlines its functions.
class Importer final : public RegionRunner {
 public:
  Importer(const Program& program, Import& import) : program_(program), import_(import) {}

  /// Runs the function at which the module is entered. The paths of its tensors open with `prefix`.
  /// If an op that has an effect is refused, so is each result.
  Operands enter(const mlir::StoredRegion& body, const Operands& arguments,
                 const std::string& prefix);
  /// Runs only those ops of a function that the `wanted` values need, and gives these.
  Operands evaluate(const mlir::StoredRegion& body, const Operands& arguments,
                    const mlir::ValueIds& wanted);

  [[nodiscard]] const mlir::StoredModule& module() const override { return program_.module(); }
  Operands run(const mlir::StoredRegion& region, const Operands& arguments,
               const std::string& caller_path, bool maps) override;

  [[nodiscard]] const FailedTypes& failed_types() const { return failed_types_; }

 private:
  struct Slot {
    Held held;
    std::string path;
  };

  /// One run of a region. It is the importer's innermost for as long as it lives.
  struct Frame {
    Frame(Importer& owner, std::string paths_prefix, bool maps_elements);
    ~Frame() { importer.frame_ = outer; }
    Frame(const Frame&) = delete;
    Frame& operator=(const Frame&) = delete;

    Importer& importer;
    Frame* outer;
    std::string prefix;
    bool maps;
    std::unordered_map<mlir::ValueId, Slot> slots;
  };

  Operands run_region(const mlir::StoredRegion& region, const Operands& arguments,
                      std::string prefix, bool maps);
  void bind_arguments(const mlir::StoredRegion& region, const Operands& arguments);
  void run_op(const mlir::StoredOp& op);
  /// Gives them with any broadcast carried out, or none for a constant that is broadcast.
  Operands keep_results(const mlir::StoredOp& op, const std::string& path,
                        std::vector<Held> results);

  [[nodiscard]] const Slot& slot_of(mlir::ValueId value) const;
  /// The whole tensor, or what is fed in its place.
  Operand use(mlir::ValueId value);
  Operands use_all(const mlir::ValueIds& values);
  Operand broadcast(const Held& held, const std::string& path);

  const Program& program_;
  Import& import_;
  Frame* frame_ = nullptr;
  Operands failed_effects_;
  FailedTypes failed_types_;
};

}  // namespace tensorferry::stablehlo
