#pragma once

#include <memory>
#include <string>
#include <vector>

#include "cli/arguments.h"
#include "cli/report_json.h"
#include "support/drafts.h"

// The work that the command hands over to the Python package.
namespace tensorferry::cli {

struct KerasUse {
  std::string target;
  /// By `verify`.
  bool is_to_run = false;
  bool trusts_code = false;
  /// Custom objects or an input signature.
  bool has_python_options = false;
};

/// Whether it is a Keras file that Keras is to load. That takes trust, unless it is to be run, and
/// a need: an obstacle, options that only Python can apply, or a target that is a TensorFlow graph.
/// Throws FileError.
bool goes_to_keras(const std::string& file, const KerasUse& use);

/// The user's model in a form that the library reads. Python makes a temporary SavedModel of one
/// function of a SavedModel, and of a Keras file that is trusted and needs Keras, or that is to be
/// run for `verify`. Anything else is taken as it is. With --data, Python also finds its ranges.
class Source {
 public:
  enum Purpose { kToRead, kToRun };

  Source(const Arguments& arguments, Purpose purpose);

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] const Options& options() const { return options_; }
  [[nodiscard]] bool is_staged() const { return !format_.empty(); }
  /// What calibration measured, as lines for people and as JSON. Empty and null without --data.
  [[nodiscard]] const std::string& accuracy_text() const { return accuracy_text_; }
  [[nodiscard]] const Json& accuracy() const { return accuracy_; }
  /// Hides the temporary SavedModel from a report.
  [[nodiscard]] Report relabel(Report report) const;

 private:
  void stage(const Arguments& arguments, std::string_view reason);
  void calibrate(const Arguments& arguments);
  /// A private one, made when it is first asked for.
  std::filesystem::path folder();

  std::string path_;
  Options options_;
  std::string format_;
  std::unique_ptr<DraftFolder> folder_;
  std::string accuracy_text_;
  Json accuracy_;
};

struct Verdict {
  bool ok = false;
  std::string table;
  std::string conclusion;
  std::vector<std::string> warnings;
  std::string json;
};

Verdict verify(const Source& source, const Arguments& arguments);

}  // namespace tensorferry::cli
