#pragma once

#include "import/common/embedded_program.h"
#include "import/common/source.h"

namespace tensorferry::stablehlo {

/// A portable artifact, a serialized jax.export.Exported, or a module as text.
bool is_model_file(const std::string& path);
std::unique_ptr<Source> open_model(const std::string& path, const Options& options);

/// See ProgramReader.
std::unique_ptr<EmbeddedProgram> read_program(const Bytes& content);

}  // namespace tensorferry::stablehlo
