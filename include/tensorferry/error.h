#pragma once

#include <stdexcept>
#include <string>
#include <vector>

namespace tensorferry {

/// One reason why a model cannot be converted, with every source node that it applies to.
struct Obstacle {
  std::string op;
  std::string reason;
  std::string advice;
  std::vector<std::string> nodes;
};

/// The base of every error that tensorferry reports.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The options are malformed or do not fit the model.
class UsageError : public Error {
 public:
  using Error::Error;
};

/// A file cannot be read, is damaged, or cannot be written.
class FileError : public Error {
 public:
  using Error::Error;
};

/// The model was read but cannot be converted exactly.
class ConversionError : public Error {
 public:
  explicit ConversionError(std::vector<Obstacle> obstacles);

  [[nodiscard]] const std::vector<Obstacle>& obstacles() const { return obstacles_; }

 private:
  std::vector<Obstacle> obstacles_;
};

}  // namespace tensorferry
