#pragma once

#include "api/writers.h"
#include "import/common/source.h"

namespace tensorferry {

struct Compiled {
  /// For each signature.
  std::vector<Report> reports;
  /// One that holds them all, or one for each. None if any report has an obstacle.
  std::vector<Writer> files;
};

/// The way to one target: import, optimize, legalize, lay out.
class Compiler {
 public:
  /// Throws UsageError.
  Compiler(const Options& options, const std::optional<std::string>& output);

  /// The options of each signature that is asked for. Throws UsageError.
  [[nodiscard]] std::vector<Options> signatures_of(const Source& source) const;
  [[nodiscard]] bool joins_signatures() const { return back_end_.joins_signatures; }
  [[nodiscard]] Compiled compile(const Source& source, std::vector<Options> signatures) const;

 private:
  /// Adds to the report's notes, and may raise the opset. Throws ConversionError with its obstacles
  /// and the target's.
  Graph make_legal(Graph graph, Report& report, Options& options) const;
  Writer export_file(const Module& module, const Metadata& metadata, Report& report,
                     const Options& options) const;

  Options options_;
  const BackEnd& back_end_;
  const Profile* profile_;
};

}  // namespace tensorferry
