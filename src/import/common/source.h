#pragma once

#include <memory>

#include "formats/common/metadata.h"
#include "import/common/import.h"

// The one way into tensorferry. A format implements Source, and has a row in src/api/readers.cc.
namespace tensorferry {

/// What is known of a model without importing it.
struct Description {
  /// As the report names it.
  std::string format;
  /// Every file that belongs to it. The first holds the graph.
  std::vector<std::string> files;
  /// Sorted. A model that has none is imported under the key "".
  std::vector<std::string> signatures;
  /// What the user should know about how it was read.
  std::vector<std::string> notes;
  /// For its own runtime to load it: the prefix of the weights' files, and the graph's tags.
  std::string checkpoint;
  std::vector<std::string> tags;
};

/// A model that has been read. It only walks its nodes: signatures, cuts, shapes, ranks, state,
/// obstacles and advice are the same for every format. They may take several imports to settle.
class Source {
 public:
  virtual ~Source() = default;

  [[nodiscard]] virtual Description describe() const = 0;
  /// The inputs and outputs of a signature, before any cut. A model that declares none need not
  /// guess those that `options` name. Throws UsageError if it cannot tell.
  [[nodiscard]] virtual Plan endpoints(const std::string& signature,
                                       const Options& options) const = 0;
  /// An operand for each of the plan's outputs. Its inputs have been fed.
  virtual Operands translate(Import& import, const Plan& plan) const = 0;

  /// For a format with variables or tables: fills the state, ahead of `translate`.
  virtual void initialize(Import& /*import*/, const Plan& /*plan*/) const {}
  /// For a format that names its tensors: the full name and the path of one. Any other name is
  /// sought among the paths of an import.
  [[nodiscard]] virtual std::optional<PlannedOutput> find_tensor(
      const Plan& /*plan*/, const std::string& /*name*/) const {
    return std::nullopt;
  }
  /// For a format whose own runtime does not know a tensor by its path.
  [[nodiscard]] virtual std::string runtime_name(const Plan& /*plan*/,
                                                 const std::string& tensor) const {
    return tensor;
  }
  /// For a format that records types: adds what the `tensors` of an import did not tell about an
  /// input at a cut, as behind a node that was refused.
  virtual void complete_cut(PlannedInput& /*input*/, const Plan& /*plan*/,
                            const Tensors& /*tensors*/) const {}
  /// For a format that can tell: whether two keys stand for one signature.
  [[nodiscard]] virtual bool are_aliases(const std::string& /*one*/,
                                         const std::string& /*other*/) const {
    return false;
  }
  /// For a format that records shapes: the ranks of tensors, by path.
  [[nodiscard]] virtual std::map<std::string, int64_t> recorded_ranks(const Plan& /*plan*/) const {
    return {};
  }
  /// For a format with metadata: as much as is true of a result with these endpoints.
  [[nodiscard]] virtual Metadata metadata(const Plan& /*plan*/, const Options& /*options*/) const {
    return {};
  }
  /// For a format whose models are made of layers: all of them, with what an import found.
  [[nodiscard]] virtual std::vector<LayerSummary> layers(const Tensors& /*tensors*/) const {
    return {};
  }
};

struct Reader {
  /// For messages, such as "a TFLite model".
  std::string_view format;
  /// Judges by content.
  bool (*recognises)(const std::string& path);
  /// Throws FileError, or UsageError for options that do not fit.
  std::unique_ptr<Source> (*open)(const std::string& path, const Options& options);
  /// Whether --tag picks among its graphs.
  bool has_tags = false;
};

}  // namespace tensorferry
