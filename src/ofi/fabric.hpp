#pragma once

#include <mutex>
#include <vector>

#include "ofi/object.hpp"

namespace weft::ofi {

class Reception;

class Fabric final : public Object<fid_fabric> {
 public:
  Fabric(std::uint32_t version, void* context);

  /// For that of a closed passive endpoint, whose requests the program may still answer.
  void keep(std::shared_ptr<Reception> reception);

 private:
  std::mutex mutex_;
  std::vector<std::shared_ptr<Reception>> kept_;
};

}  // namespace weft::ofi
