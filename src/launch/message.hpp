#pragma once

#include "bootstrap/inspection/picture.hpp"
#include "bootstrap/lines/message.hpp"

namespace weft::launch {

using bootstrap::Mailbox;
using bootstrap::Message;
using bootstrap::pack;
using bootstrap::Portrait;
using bootstrap::Portraits;
using bootstrap::Question;
using bootstrap::Topic;
using bootstrap::unpack;

}  // namespace weft::launch
