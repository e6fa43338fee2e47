// A module inside a model of another format.
#include "formats/mlir/read.h"
#include "import/stablehlo/entry.h"
#include "import/stablehlo/input_sizes.h"
#include "import/stablehlo/reader.h"

namespace tensorferry::stablehlo {
namespace {

const mlir::StoredFunction& main_of(const Program& program) {
  const auto found = program.module().functions.find("main");
  require(found != program.module().functions.end(), "its module has no function 'main'");
  return found->second;
}

class EmbeddedModule final : public EmbeddedProgram {
 public:
  explicit EmbeddedModule(const Bytes& content)
      : program_(mlir::read_module(content)),
        main_(main_of(program_)),
        sizes_(input_sizes(program_, main_)) {}

  [[nodiscard]] Operands call(const SourceOp& node,
                              const std::vector<std::string>& platforms) const override {
    const Entry entry(program_, main_, platforms);
    Importer importer(program_, node.import());
    return entry.call(importer, node.import(), with_sizes_tied(node, entry), node.path() + "/");
  }

 private:
  /// The host knows its operands' open sizes one by one, but the module runs only if those that
  /// have one name are equal.
  [[nodiscard]] Operands with_sizes_tied(const SourceOp& node, const Entry& entry) const {
    Operands operands = node.operands();
    std::map<std::string_view, Dim> first_of_name;
    for (size_t i = 0; i < std::min(operands.size(), entry.inputs().size()); ++i) {
      const std::optional<SizeSpecs>& specs = sizes_[entry.inputs()[i]].sizes;
      if (!operands[i].is_data() || !specs) continue;
      Dims shape = operands[i].any_part().shape();
      for (size_t axis = 0; axis < std::min(shape.size(), specs->size()); ++axis) {
        const std::optional<SizeSpec>& spec = (*specs)[axis];
        if (!spec || spec->symbol.empty() || spec->number != 1) continue;
        const Dim first = first_of_name.try_emplace(spec->symbol, shape[axis]).first->second;
        if (!shape[axis].is_constant()) shape[axis] = first;
      }
      for (Value& part : operands[i].parts) part = node.import().builder().assume(part, shape);
    }
    return operands;
  }

  Program program_;
  const mlir::StoredFunction& main_;
  std::vector<InputSizes> sizes_;
};

}  // namespace

std::unique_ptr<EmbeddedProgram> read_program(const Bytes& content) {
  return std::make_unique<EmbeddedModule>(content);
}

}  // namespace tensorferry::stablehlo
