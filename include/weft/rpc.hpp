// Calls between long-lived services, with deadlines and bulk transfer. Link with -lweft.
// A program written against it keeps working with every later libweft.so.1. Names in `detail` are not part of
// it.
#pragma once

#include <weft/rpc/client.hpp>
#include <weft/rpc/server.hpp>
#include <weft/rpc/task.hpp>
