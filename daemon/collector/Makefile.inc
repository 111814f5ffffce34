libdaemon_a_SOURCES += %D%/collector.h
