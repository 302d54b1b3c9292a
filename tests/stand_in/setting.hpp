// Changes a setting of the stand-in for one scope.
#pragma once

#include "stand_in/control.hpp"

namespace stand_in {

class Setting {
 public:
  Setting(Settings::Number Settings::*which, std::int64_t value)
      : number_(settings().*which), earlier_(number_.exchange(value)) {}
  Setting(const Setting&) = delete;
  ~Setting() { number_ = earlier_; }

 private:
  Settings::Number& number_;
  std::int64_t earlier_;
};

}  // namespace stand_in
