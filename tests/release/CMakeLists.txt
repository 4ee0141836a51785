weft_python_test(release)

weft_test(wire SOURCES wire/engine_test.cpp wire/link_test.cpp wire/management_test.cpp wire/rpc_test.cpp
          USES weft_api weft_joining weft_link_rig)
# It uses the public Result and Error, whose names the core's have too.
set_source_files_properties(wire/management_test.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
