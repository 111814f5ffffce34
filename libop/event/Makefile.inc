libop_a_SOURCES += %D%/event.h %D%/machine.h
