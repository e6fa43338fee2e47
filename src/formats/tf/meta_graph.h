#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "formats/tf/model.h"
#include "support/bytes.h"

// A meta graph is a graph with what it takes to run it. Malformed bytes throw Damage.
namespace tensorferry::tf {

/// Picks as `read_model` describes. Throws UsageError.
std::string_view choose_meta_graph(const std::vector<std::string_view>& meta_graphs,
                                   const std::vector<std::string>& tags);

/// Fills in all but the checkpoint and the files. `file` is where the meta graph came from.
Model parse_meta_graph(const Bytes& meta_graph, Format format, const std::filesystem::path& file);

}  // namespace tensorferry::tf
