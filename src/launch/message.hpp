#pragma once

#include "bootstrap/lines/message.hpp"

namespace weft::launch {

using bootstrap::Mailbox;
using bootstrap::Message;
using bootstrap::pack;
using bootstrap::Topic;
using bootstrap::unpack;

/// What the launcher can ask of all hosts. Director::ask() gathers what Site::answer() gives on each.
enum class Question : std::uint8_t {
  calls,  ///< A CallInProgress for each rank that is in a call.
};

struct CallInProgress {
  int rank = 0;
  std::string call;

  static auto fields(auto& self) { return std::tie(self.rank, self.call); }
};

}  // namespace weft::launch
