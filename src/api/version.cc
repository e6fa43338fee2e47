#include "tensorferry/tensorferry.h"

namespace tensorferry {

std::string_view version() { return TENSORFERRY_VERSION; }

}  // namespace tensorferry
