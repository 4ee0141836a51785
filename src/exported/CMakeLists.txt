# What the faces in libweft.so.1 have in common.
weft_library(exported SOURCES errors.cpp USES weft_base)
target_include_directories(weft_exported PUBLIC ${PROJECT_SOURCE_DIR}/include)
