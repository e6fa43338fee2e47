#pragma once

namespace tensorferry::os {

/// Suits glibc's allocator to graphs. A library may not do that to its host, so only main() does.
void tune_heap();

}  // namespace tensorferry::os
