# ESP-IDF builds this folder as its main component. The pre-script adds the gauge.
file(GLOB sources app/*.c esp32/*.c)
idf_component_register(SRCS ${sources} INCLUDE_DIRS app)
