libpp_a_SOURCES += \
	%D%/data.c \
	%D%/data.h \
	%D%/listings.c \
	%D%/listings.h \
	%D%/memory.c \
	%D%/memory.h \
	%D%/page.c \
	%D%/page.h \
	%D%/reduce.c \
	%D%/reduce.h \
	%D%/tables.c \
	%D%/tables.h

VIEWER_FILES = \
	%D%/boxes.js \
	%D%/code.js \
	%D%/controls.js \
	%D%/data.js \
	%D%/dom.js \
	%D%/figures.js \
	%D%/flame.js \
	%D%/format.js \
	%D%/lanes.js \
	%D%/main.js \
	%D%/selection.js \
	%D%/state.js \
	%D%/table.js \
	%D%/timeline.js \
	%D%/page.html \
	%D%/style.css \
	%D%/embed.sh

nodist_libpp_a_SOURCES += %D%/template.c
EXTRA_DIST += $(VIEWER_FILES)
CLEANFILES += %D%/template.c

%D%/template.c: $(VIEWER_FILES)
	$(AM_V_GEN)$(MKDIR_P) %D% && $(SHELL) $(srcdir)/%D%/embed.sh >$@.new && mv $@.new $@
