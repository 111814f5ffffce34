libdaemon_a_SOURCES += %D%/source.h %D%/perf_source.h
