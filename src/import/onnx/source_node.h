#pragma once

#include <set>

#include "formats/onnx/stored_model.h"
#include "import/common/source_op.h"

namespace tensorferry::onnx {

using NodeAttributes = std::map<std::string_view, const StoredAttribute*>;

/// All that a node has besides its operands.
struct NodeSetting {
  /// Of the node's own domain.
  int64_t opset = 1;
  NodeAttributes attributes;
  /// For each result, whether the node gives it a name.
  std::vector<bool> is_wanted;
  /// Runs one of its subgraphs, which sees the values round the node.
  std::function<Operands(const StoredGraph&, const Operands&)> call;
};

/// An ONNX node with its operands imported, as a translator sees it. It remembers which attributes
/// were read. Without a default, an accessor refuses an attribute that is missing.
class SourceNode : public SourceOp {
 public:
  SourceNode(Import& import, std::string path, Operands operands, NodeSetting setting)
      : SourceOp(import, std::move(path), std::move(operands)), setting_(std::move(setting)) {}

  [[nodiscard]] int64_t opset() const { return setting_.opset; }

  [[nodiscard]] bool has_input(int64_t position) const;
  /// Refuses one that is left out.
  [[nodiscard]] Value input(int64_t position) const;
  /// A null Value if it is left out.
  [[nodiscard]] Value optional_input(int64_t position) const;
  /// An operand as an int64 vector, or a null Value if it is left out.
  [[nodiscard]] Value list(int64_t position) const;
  /// The same, for integers that old opsets have in an attribute.
  [[nodiscard]] Value list(std::string_view attribute, int64_t position) const;

  [[nodiscard]] int64_t output_count() const { return std::ssize(setting_.is_wanted); }
  [[nodiscard]] bool wants_output(int64_t position) const;

  [[nodiscard]] bool has(std::string_view name) const;
  [[nodiscard]] int64_t integer(std::string_view name, std::optional<int64_t> usual = {}) const;
  [[nodiscard]] bool flag(std::string_view name, bool usual = false) const;
  [[nodiscard]] double real(std::string_view name, std::optional<double> usual = {}) const;
  [[nodiscard]] std::string_view text(std::string_view name,
                                      std::optional<std::string_view> usual = {}) const;
  /// A text that must be one of `words`, of which the first is the default.
  [[nodiscard]] std::string_view choice(std::string_view name,
                                        std::initializer_list<std::string_view> words) const;
  /// Refuses a type that the IR lacks.
  [[nodiscard]] DType dtype(std::string_view name, std::optional<DType> usual = {}) const;
  [[nodiscard]] const StoredTensor& tensor(std::string_view name) const;
  // Lists are empty if they are missing.
  [[nodiscard]] Ints integers(std::string_view name) const;
  [[nodiscard]] Reals reals(std::string_view name) const;
  [[nodiscard]] std::vector<std::string> texts(std::string_view name) const;
  /// Exactly `count` integers, which are all `usual` if the list is missing.
  [[nodiscard]] Ints integers(std::string_view name, int64_t count, int64_t usual) const;

  [[nodiscard]] const StoredGraph& subgraph(std::string_view name) const;
  [[nodiscard]] Operands call(const StoredGraph& graph, const Operands& arguments) const {
    return setting_.call(graph, arguments);
  }

  /// Refuses an attribute that was not read, and is not among the `harmless`.
  void require_all_read(const std::vector<std::string_view>& harmless) const;

 private:
  template <typename Kind>
  [[nodiscard]] Kind read(std::string_view name, std::optional<Kind> usual) const;

  NodeSetting setting_;
  mutable std::set<std::string_view> read_;
};

}  // namespace tensorferry::onnx
