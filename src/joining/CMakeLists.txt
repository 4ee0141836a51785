weft_library(joining SOURCES joining.cpp portrayal.cpp standalone.cpp USES weft_bootstrap weft_fabric)
