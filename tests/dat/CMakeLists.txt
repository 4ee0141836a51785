weft_test(dat
  SOURCES connections_test.cpp objects_test.cpp rig.cpp transfers_test.cpp
  USES ${DAT_LIBRARY} weft_fake_cards weft_test_hosts Threads::Threads)
set_source_files_properties(rig.cpp PROPERTIES COMPILE_DEFINITIONS REGISTRY="${WEFT_STAGE}/share/weft/dat.conf")
# The provider looks for the fake cards by this name.
target_link_options(dat_test PRIVATE LINKER:--export-dynamic-symbol=weft_verbs_stand_in)
add_dependencies(dat_test weft_dat)

weft_test(dat_programs LABEL dat TIMEOUT 240 SOURCES debian_programs_test.cpp USES weft_test_hosts)
target_compile_definitions(dat_programs_test PRIVATE WEFT_CMAKE="${CMAKE_COMMAND}")
add_dependencies(dat_programs_test weft weft_dat)
