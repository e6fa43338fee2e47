#pragma once

#include "import/common/destination.h"
#include "import/common/source.h"

namespace tensorferry {

inline constexpr std::string_view kAllSignatures = "all";

/// The values of --signature, each once.
std::vector<std::string> asked_signatures(const Options& options);

/// The options of each signature that is asked for. In each, `signature` is its key, and
/// `signatures` are all the keys if there are several.
///
/// A flag that names an endpoint goes to the signatures that have it, or to all if none has.
/// One that begins with "KEY::" goes to that signature alone. Throws UsageError.
std::vector<Options> options_by_signature(const Source& source, const Options& options,
                                          const Destination& destination);

/// The value of such a flag, as the user must write it for the signature of these options.
std::string for_this_signature(const std::string& value, const Options& options);

}  // namespace tensorferry
