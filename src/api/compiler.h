#pragma once

#include "api/writers.h"
#include "import/common/source.h"
#include "passes/quantize/calibration.h"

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
  /// Obstacles can be found without a calibration.
  enum Purpose { kToWrite, kToCheck };

  struct Floats {
    Graph graph;
    std::unique_ptr<Target> target;
  };

  /// Throws UsageError, and FileError for the ranges.
  Compiler(const Options& options, const std::optional<std::string>& output,
           Purpose purpose = kToWrite);
  Compiler(const Compiler&) = delete;
  Compiler& operator=(const Compiler&) = delete;

  /// With what the output and the runtime imply.
  [[nodiscard]] const Options& options() const { return options_; }

  /// The options of each signature that is asked for. Throws UsageError.
  [[nodiscard]] std::vector<Options> signatures_of(const Source& source) const;
  /// Those that no output may replace.
  [[nodiscard]] std::vector<std::string> files_read(const Source& source) const;
  [[nodiscard]] bool joins_signatures() const { return back_end_.joins_signatures; }
  [[nodiscard]] Compiled compile(const Source& source, std::vector<Options> signatures) const;
  /// The graph that --quantize works on. Throws ConversionError.
  [[nodiscard]] Floats floats_to_calibrate(const Source& source) const;

 private:
  [[nodiscard]] std::unique_ptr<Target> target_for(const Options& options) const;
  /// Adds to the report's notes, and may raise the opset. Throws ConversionError with its obstacles
  /// and the target's.
  Graph make_legal(Graph graph, Report& report, Options& options) const;
  Writer export_file(const Module& module, const Metadata& metadata, Report& report,
                     const Options& options) const;

  Options options_;
  const BackEnd& back_end_;
  const Profile* profile_;
  quantizer::Calibration calibration_;
  std::optional<quantizer::Scheme> scheme_;
};

}  // namespace tensorferry
