libpp_a_SOURCES += \
	pp/model/arcs.c \
	pp/model/arcs.h \
	pp/model/build.c \
	pp/model/build.h \
	pp/model/call_tree.c \
	pp/model/call_tree.h \
	pp/model/category.c \
	pp/model/category.h \
	pp/model/columns.c \
	pp/model/columns.h \
	pp/model/function_names.c \
	pp/model/function_names.h \
	pp/model/jit_frames.c \
	pp/model/jit_frames.h \
	pp/model/late_names.c \
	pp/model/late_names.h \
	pp/model/groups.c \
	pp/model/groups.h \
	pp/model/load.c \
	pp/model/load.h \
	pp/model/memory.c \
	pp/model/memory.h \
	pp/model/memory_load.c \
	pp/model/memory_load.h \
	pp/model/merge.c \
	pp/model/merge.h \
	pp/model/merge_copy.c \
	pp/model/merge_copy.h \
	pp/model/normalize.c \
	pp/model/normalize.h \
	pp/model/native_frames.c \
	pp/model/native_frames.h \
	pp/model/native_hiding.c \
	pp/model/native_hiding.h \
	pp/model/profile.c \
	pp/model/profile.h \
	pp/model/save.c \
	pp/model/save.h \
	pp/model/save_names.c \
	pp/model/save_names.h \
	pp/model/selection.c \
	pp/model/selection.h \
	pp/model/slice.c \
	pp/model/slice.h \
	pp/model/slice_choice.c \
	pp/model/slice_choice.h \
	pp/model/time_range.c \
	pp/model/time_range.h \
	pp/model/traced.c \
	pp/model/traced.h \
	pp/model/traced_load.c \
	pp/model/traced_load.h \
	pp/model/traced_save.c \
	pp/model/traced_save.h \
	pp/model/slice_samples.c \
	pp/model/slice_samples.h \
	pp/model/spec.c \
	pp/model/spec_selection.c \
	pp/model/spec.h

UNIT_TESTS += tests/unit/merge_test tests/unit/profile_test tests/unit/time_range_test
FUZZ_TARGETS += tests/fuzz/profile_fuzz tests/fuzz/spec_fuzz tests/fuzz/time_range_fuzz
EXTRA_DIST += tests/unit/made_slice.h
