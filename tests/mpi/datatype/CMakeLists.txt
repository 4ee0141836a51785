add_library(weft_type_model STATIC model.cpp)
target_include_directories(weft_type_model PUBLIC ${PROJECT_SOURCE_DIR}/tests)

weft_test(datatype LABEL core SOURCES random_types_test.cpp rules_test.cpp USES weft_mpi weft_type_model)
