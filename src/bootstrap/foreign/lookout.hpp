#pragma once

#include "bootstrap/foreign/grapevine.hpp"
#include "bootstrap/inspection/inspector.hpp"

namespace weft::bootstrap {

/// A rank's part in `weft inspect` and the deadlock watch, where the launcher is not Weft's. Questions go
/// down the grapevine and answers up, and the rank at its root has the inspector.
class Lookout final : Inspector::Subject, Pinned {
 public:
  /// It works within the grapevine's attend(), and must go before the grapevine does.
  Lookout(Job& job, Grapevine& grapevine, Job::Painter painter, bool aborts_on_deadlock);

  void hear(const Message& message);
  /// Call it whenever ranks may have gone: this one may now be the root.
  void take_over_if_root();

 private:
  void ask(const Question& question) override;
  void on_deadlock(Picture picture) override;
  void pass_up(std::uint32_t serial, Portraits answers);

  Job& job_;
  Grapevine& grapevine_;
  Job::Painter painter_;
  bool aborts_on_deadlock_;
  std::optional<Inspector> inspector_;
};

}  // namespace weft::bootstrap
