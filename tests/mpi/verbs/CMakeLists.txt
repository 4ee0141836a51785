# Other folders' programs on the verbs link, with a different fake card for each rank.

# on_fake_cards(PROGRAM NAME CARDS BREAKS): a queue pair breaks after every so many requests, unless that is zero.
function(on_fake_cards program name cards breaks)
  # The one-sided model takes long here, and its other flavours of window add nothing for a link.
  weft_mpi_job(${program}.${name} ${program}_standard 3-verbs FILTER -Any/Model.*/allocated:Any/Model.*/dynamic:Any/Model.*/shared
    UNDER ${PROJECT_SOURCE_DIR}/tests/link/verbs/on_fake_cards.sh $<TARGET_FILE:verbs_stand_in> ${cards} ${breaks})
endfunction()

foreach(program IN ITEMS pt2pt collective one_sided window)
  on_fake_cards(${program} roce e810_roce,mlx5_roce,tiny_roce 0)
endforeach()
on_fake_cards(pt2pt breaking mlx5_ib 97)
on_fake_cards(one_sided breaking iwarp_iwarp,e810_iwarp 97)
