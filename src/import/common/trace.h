#pragma once

#include <map>
#include <set>
#include <tuple>
#include <unordered_map>

#include "import/common/picture.h"

namespace tensorferry {

/// Hears of the nodes that an import runs on this thread while it lives, and joins them up.
///
/// An operand is found by its name. The arguments and results of a call have other names inside it
/// than outside, so those are found by their value.
class Trace {
 public:
  /// The plan's inputs have been fed.
  Trace(const Import& import, const Plan& plan, Picture& picture);
  ~Trace();
  Trace(const Trace&) = delete;
  Trace& operator=(const Trace&) = delete;

  /// Null unless that import is traced.
  static Trace* of(const Import& import);

  /// `node` is its address in the model.
  void begin(const void* node, const Origin& origin, const std::string& path,
             const Operands& operands, const std::vector<std::string>& names);
  /// Of the node that began last.
  void end(const Operands& results, const std::vector<std::string>& names);
  void abandon() { open_.pop_back(); }
  /// Adds the plan's outputs.
  void finish(const Operands& results);

 private:
  /// Equal for operands that are one value.
  using Identity = std::tuple<const void*, int, std::string>;

  struct OpenNode {
    const void* address;
    Picture::Node node;
    /// The edges of its operands.
    std::map<Identity, int> arguments;
    size_t first_inner_node;
    /// Of the builder's regions.
    size_t depth;
    /// How many runs had begun with this one.
    int64_t number;
    /// Whether it is a loop or a branch.
    bool has_body = false;
  };

  /// What is kept of a node from one of its runs to the next.
  struct Runs {
    int node = Picture::kNoNode;
    int64_t last = 0;
    std::vector<int> results;
    std::set<int> inputs;
  };

  static Identity identity_of(const Operand& operand);
  int add_edge(const std::string& name, const Operand& operand);
  int edge_of(const std::string& name, const Operand& operand);
  int further_result(int first, const std::string& name, const Operand& operand);
  void name_edge(const std::string& name, int edge);
  [[nodiscard]] bool is_computed(int edge) const;
  bool pass_on_results(const Operands& results, const std::vector<std::string>& names);
  void enclose_inner_nodes(OpenNode& owner, const Operands& own_results);
  void add_run(OpenNode& open, const Operands& results, const std::vector<std::string>& names);
  void show(Picture::Node node, Runs& runs);

  const Import& import_;
  const Plan& plan_;
  Picture& picture_;
  std::vector<OpenNode> open_;
  int64_t begun_ = 0;
  std::map<std::pair<const void*, std::string>, Runs> runs_;
  std::unordered_map<std::string, int> by_name_;
  /// The edge that last had each value.
  std::map<Identity, int> by_value_;
  std::map<Identity, int> model_inputs_;
  std::vector<bool> is_read_;
};

}  // namespace tensorferry
