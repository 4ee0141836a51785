target_sources(weft_mpi PRIVATE
  all_gather.cpp all_to_all.cpp arguments.cpp background.cpp barrier.cpp board.cpp broadcast.cpp call.cpp
  gather_scatter.cpp host_memory.cpp neighbours.cpp on_board.cpp plan.cpp reduce.cpp reduce_in_team.cpp
  reduce_scatter.cpp scan.cpp unanimity.cpp)
