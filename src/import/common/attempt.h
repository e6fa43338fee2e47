#pragma once

#include "import/common/cuts.h"
#include "import/common/source.h"

namespace tensorferry {

/// One import of a model by a plan. Importing is cheap, so what a plan still lacks (the type at a
/// cut, a rank, the variables that change) is found by trying it.
class Attempt {
 public:
  Attempt(const Source& source, const Options& options, const Plan& plan);

  [[nodiscard]] const Tensors& tensors() const { return import_.tensors(); }
  [[nodiscard]] const std::vector<EncodedInput>& undecoded() { return import_.undecoded(); }
  /// Each variable whose content the run changed, in order of name.
  [[nodiscard]] std::vector<std::string> changed_state();
  /// The fixed axes of the plan's state whose size is another after the run.
  [[nodiscard]] std::set<std::pair<std::string, int64_t>> resized_axes();
  /// The tensors that were left out or have no rank, and that the outputs or the new state need.
  [[nodiscard]] std::set<std::string> missing_for_outputs() const;
  [[nodiscard]] std::set<std::string> missing_for_state() const;
  /// How many nodes that an output needs were refused, by the Guess that they rest on.
  [[nodiscard]] std::map<int, size_t> refusals_by_guess() const;

  // Each of these spends the attempt.

  /// The plan's state, less what no output depends on. With no outputs, all of it counts.
  std::vector<std::string> needed_state();
  /// The plan's state, which several signatures share, less what this one leaves alone.
  StatePlan own_state();
  /// Fills the report's endpoints, ops, notes and obstacles.
  Graph finish(Report& report, Cuts& cuts);

 private:
  Operand add_input(Port port, const ElementType& type, Dims shape, Value usual = {});
  Value default_of(const PlannedInput& input);
  void add_planned_inputs();
  void add_state_inputs();
  /// Adds to `failed` if it cannot.
  void add_output(const Port& port, const Operand& operand, Operands& failed);
  [[nodiscard]] std::set<std::string> missing_behind(const Operands& failed) const;

  const Options& options_;
  const Plan& plan_;
  std::shared_ptr<SymbolTable> symbols_ = std::make_shared<SymbolTable>();
  Builder b_{symbols_};
  Import import_{options_, b_, plan_.loops_may_remain};
  State initial_state_;
  std::map<const Failure*, std::string> missing_;
  Operands undeclared_inputs_;
  Operands failed_outputs_;
  Operands failed_updates_;
  std::vector<std::string> failed_state_;
  std::vector<std::string> sound_outputs_;
  std::vector<Endpoint> inputs_;
  std::vector<Endpoint> outputs_;
};

}  // namespace tensorferry
