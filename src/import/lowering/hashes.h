#pragma once

#include <array>

#include "ir/builder.h"

// TensorFlow's hash functions, by integer arithmetic. A hash is an int64 with the bits of a uint64.
namespace tensorferry::lowering {

/// FarmHash's Fingerprint64 of each string.
Value fingerprint(Builder& b, Value strings);
/// SipHash-2-4 of each string.
Value sip_hash(Builder& b, Value strings, const std::array<int64_t, 2>& key);
/// MurmurHash64A of each string.
Value murmur_hash(Builder& b, Value strings, int64_t seed);

/// The fingerprint of a pair, from those of its parts.
Value join_fingerprints(Value first, Value second);
/// The remainder of each unsigned hash.
Value to_buckets(Builder& b, Value hashes, int64_t count);

/// Runs a function of each string on the constant that the strings come from, if there is one, so
/// that a run only picks among the results.
Value on_vocabulary(Builder& b, Value strings, const std::function<Value(Value)>& function);

}  // namespace tensorferry::lowering
