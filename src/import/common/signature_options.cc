#include "import/common/signature_options.h"

#include <algorithm>

#include "import/common/signature.h"
#include "ir/axes.h"
#include "support/text.h"

namespace tensorferry {
namespace {

using FlagValues = std::vector<std::string>;

constexpr std::string_view kKeyEnd = "::";

/// A flag whose values each begin with the name of an endpoint.
struct EndpointFlag {
  FlagValues Options::* values;
  std::vector<Endpoint> Report::* endpoints;
};

constexpr EndpointFlag kCutFlags[] = {{&Options::inputs, &Report::inputs},
                                      {&Options::outputs, &Report::outputs}};
constexpr EndpointFlag kFlagsAfterCuts[] = {
    {&Options::shapes, &Report::inputs},           {&Options::rename_inputs, &Report::inputs},
    {&Options::rename_outputs, &Report::outputs},  {&Options::inputs_as_nchw, &Report::inputs},
    {&Options::outputs_as_nchw, &Report::outputs}, {&Options::inputs_as_nhwc, &Report::inputs},
    {&Options::outputs_as_nhwc, &Report::outputs}};

FlagValues chosen_keys(const FlagValues& all, FlagValues asked) {
  const bool is_key = std::ranges::count(all, kAllSignatures) > 0;
  if (is_key || std::erase(asked, kAllSignatures) == 0) return asked;
  for (const std::string& key : all) {
    if (std::ranges::count(asked, key) == 0) asked.push_back(key);
  }
  return asked;
}

class FlagRouter {
 public:
  FlagRouter(const Source& source, const Options& given, const Destination& destination,
             const FlagValues& keys)
      : source_(source), given_(given), destination_(destination) {
    Options bare = given;
    for (const EndpointFlag& flag : kCutFlags) (bare.*flag.values).clear();
    for (const EndpointFlag& flag : kFlagsAfterCuts) (bare.*flag.values).clear();
    bare.signatures = keys.size() > 1 ? keys : FlagValues();
    for (const std::string& key : keys) routed_.emplace_back(bare).signature = key;
  }

  std::vector<Options> run() && {
    for (const EndpointFlag& flag : kCutFlags) route(flag);
    reports_.clear();
    for (const EndpointFlag& flag : kFlagsAfterCuts) route(flag);
    return std::move(routed_);
  }

 private:
  void route(const EndpointFlag& flag) {
    for (const std::string& value : given_.*flag.values) {
      if (Options* named = signature_in(value)) {
        (named->*flag.values).push_back(value.substr(named->signature.size() + kKeyEnd.size()));
        continue;
      }
      const Ints owners = owners_of(value.substr(0, value.find('=')), flag);
      for (const int64_t owner : owners) (routed_[owner].*flag.values).push_back(value);
    }
  }

  /// Null unless the value begins with a key.
  Options* signature_in(const std::string& value) {
    const size_t end = value.find(kKeyEnd);
    if (end == std::string::npos) return nullptr;
    const std::string key = value.substr(0, end);
    const auto found = std::ranges::find(routed_, key, &Options::signature);
    if (found != routed_.end()) return &*found;
    if (std::ranges::count(source_.describe().signatures, key) == 0) return nullptr;
    throw UsageError(fmt::format("'{}' is for a signature that --signature leaves out", value));
  }

  Ints owners_of(const std::string& name, const EndpointFlag& flag) {
    const Ints all = axis_range(0, std::ssize(routed_));
    if (all.size() == 1) return axis_range(0, 1);
    // Cuts and decoders change the endpoints, so only an import tells them.
    while (reports_.size() < routed_.size()) {
      reports_.push_back(catching_refusals([&] {
        return import_signature(source_, routed_[reports_.size()], destination_).report;
      }));
    }
    Ints owners = all;
    std::erase_if(owners, [&](int64_t i) {
      return std::ranges::none_of(reports_[i].*flag.endpoints, [&](const Endpoint& each) {
        return each.name == name || each.name == name + ":0";
      });
    });
    return owners.empty() ? all : owners;
  }

  const Source& source_;
  const Options& given_;
  const Destination& destination_;
  std::vector<Options> routed_;
  std::vector<Report> reports_;
};

}  // namespace

std::vector<std::string> asked_signatures(const Options& options) {
  FlagValues asked;
  for (const std::string& key : chain({options.signature}, options.signatures)) {
    if (!key.empty() && std::ranges::count(asked, key) == 0) asked.push_back(key);
  }
  return asked;
}

std::vector<Options> options_by_signature(const Source& source, const Options& options,
                                          const Destination& destination) {
  FlagValues keys = chosen_keys(source.describe().signatures, asked_signatures(options));
  if (keys.empty()) keys.emplace_back();
  return FlagRouter(source, options, destination, keys).run();
}

std::string for_this_signature(const std::string& value, const Options& options) {
  return options.signatures.empty() ? value
                                    : fmt::format("{}{}{}", options.signature, kKeyEnd, value);
}

}  // namespace tensorferry
