weft_library(joining SOURCES joining.cpp USES weft_bootstrap weft_fabric)
