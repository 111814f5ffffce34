libop_a_SOURCES += %D%/source.h
libop_a_SOURCES += %D%/log_dir.h %D%/log_reader.h
