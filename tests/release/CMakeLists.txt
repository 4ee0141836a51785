weft_python_test(release)

weft_test(wire SOURCES wire/engine_test.cpp wire/link_test.cpp wire/management_test.cpp wire/rpc_test.cpp
          USES weft_api weft_joining weft_link_rig)
