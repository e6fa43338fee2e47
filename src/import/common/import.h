#pragma once

#include <deque>
#include <map>
#include <string>
#include <unordered_set>

#include "import/common/obstacles.h"
#include "import/common/plan.h"
#include "support/limits.h"
#include "tensorferry/tensorferry.h"

namespace tensorferry {

/// The content of every variable and table, by the key in its handle.
using State = std::map<std::string, Operand>;

/// What an import must know of a source node to run it.
struct NodeRun {
  Origin origin;
  /// It runs even if some operands failed, and passes those on.
  bool forwards_failures = false;
  /// It may change the variables or tables that it is given. A first operand that is a reference
  /// reaches it unread.
  bool writes = false;
};

/// One symbolic run of a model, in any format. A source walks its own nodes and hands each to
/// `run_node`. This keeps the variables, the failures, and the tensors at which the user may cut.
///
/// A tensor is named by its path: "node:0", or inside a function "call/inner_call/node:0".
class Import {
 public:
  Import(const Options& options, Builder& builder, bool loops_may_remain = true)
      : options_(options), builder_(builder), loops_may_remain_(loops_may_remain) {}

  [[nodiscard]] const Options& options() const { return options_; }
  [[nodiscard]] Builder& builder() const { return builder_; }
  /// See Destination.
  [[nodiscard]] bool loops_may_remain() const { return loops_may_remain_; }

  // Walking.

  /// Counts a node's first run for the report, and its later ones against a limit, each as `cost`
  /// plain nodes. `node` is its address in the model.
  void count(const void* node, const Origin& origin, const std::string& path, size_t operands,
             int cost = 1);
  /// Calls `translate` with references read. If that refuses, one failed operand stands for all the
  /// results. `names` are the paths of the operands.
  Operands run_node(const NodeRun& node, Operands operands, const std::vector<std::string>& names,
                    const std::function<Operands(const Operands&)>& translate);
  void withhold(Withheld nodes) { withheld_ = std::move(nodes); }
  /// Keeps the sizes of a node's results short, and records the results under its path.
  void finish_node(const std::string& path, Operands& results);
  /// What a node gets as the tensor at this path: `operand`, unless the tensor is fed. `declared`
  /// tells its type, and is asked only about one that failed.
  Operand use(const std::string& tensor, Operand operand,
              const std::function<ElementType()>& declared);
  /// Counts one level of calls for as long as it lives. Refuses too many.
  [[nodiscard]] Nesting enter_call();

  // Tensors by path.

  /// `operand` stands in for this tensor from now on.
  void feed(const std::string& tensor, Operand operand);
  /// Null unless it is fed.
  [[nodiscard]] const Operand* fed(const std::string& tensor) const;
  /// Every tensor so far, but for those inside branches and loops.
  [[nodiscard]] const Tensors& tensors() const { return tensors_; }
  /// The tensor at this path inside a call that has run, or a failure.
  Operand computed(const std::string& tensor);

  /// What decoders have asked for, and is not fed; see decoding.h.
  [[nodiscard]] std::vector<EncodedInput>& undecoded() { return undecoded_; }

  // Variables and tables.

  /// Refuses one that nothing has filled.
  [[nodiscard]] Operand read(const Operand& handle) const;
  void write(const Operand& handle, Operand content);
  [[nodiscard]] State& state() { return state_; }
  /// What the model says of each variable's shape. Only these may change size from call to call.
  [[nodiscard]] std::map<std::string, DeclaredShape>& variable_shapes() { return variable_shapes_; }

  // Failures and the report.

  /// A failed operand that `origin` caused.
  Operand fail(const Origin& origin, const Refusal& refusal);
  /// A failed operand that these failed operands caused.
  Operand inherit(Operands causes);
  /// Tells the user something about the result, once.
  void note(const std::string& text);
  [[nodiscard]] const std::vector<std::string>& notes() const { return notes_; }
  [[nodiscard]] const std::map<std::string, int>& op_counts() const { return op_counts_; }
  /// How many turns of loops have been unrolled so far.
  [[nodiscard]] int64_t& unrolled_turns() { return unrolled_turns_; }

  // What ran only to fill the state is no part of the report.

  void forget_notes();
  void forget_nodes();

 private:
  void record(const std::string& tensor, const Operand& operand);

  const Options& options_;
  Builder& builder_;
  bool loops_may_remain_;
  std::vector<EncodedInput> undecoded_;
  Withheld withheld_;
  State state_;
  std::map<std::string, DeclaredShape> variable_shapes_;
  Tensors feeds_;
  Tensors tensors_;
  std::deque<Failure> failures_;
  FlatMap<const void*> counted_;
  std::map<std::string, int> op_counts_;
  std::vector<std::string> notes_;
  std::unordered_set<std::string> noted_;
  int call_depth_ = 0;
  int64_t repeats_ = 0;
  int64_t unrolled_turns_ = 0;
};

}  // namespace tensorferry
