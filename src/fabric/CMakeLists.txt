weft_library(fabric
  SOURCES address.cpp door.cpp engine.cpp links.cpp peer_table.cpp shared_copy.cpp port.cpp revoking.cpp side_door.cpp
          arithmetic/kernel.cpp arithmetic/rules.cpp
          matching/arrival_queue.cpp matching/posted_queue.cpp
          progress/helper.cpp progress/progress.cpp progress/waiter.cpp
          protocol/faults.cpp protocol/inbox.cpp protocol/outbox.cpp protocol/peer.cpp protocol/route_chooser.cpp
          proxy/daemon.cpp proxy/errands.cpp proxy/link_service.cpp proxy/meeting_services.cpp proxy/records.cpp
          remote/initiator.cpp remote/regions.cpp remote/responder.cpp remote/span.cpp remote/update.cpp
  USES weft_link weft_link_proxy weft_link_self weft_link_shm weft_link_tcp weft_link_verbs)

# Vectorise whatever can be, and never fuse a product with a sum, which would change the bits.
set_source_files_properties(arithmetic/kernel.cpp PROPERTIES COMPILE_OPTIONS
  "-O3;-ftree-slp-vectorize;-ffp-contract=off;-fno-trapping-math;$<$<CXX_COMPILER_ID:Clang>:-Wno-pass-failed>")
