# The manual is installed as it lies in the source, so that its links hold.
manualdir = $(docdir)/doc
manual_DATA = $(wildcard $(srcdir)/%D%/*.md $(srcdir)/%D%/*.png $(srcdir)/%D%/*.svg)

examplesdir = $(manualdir)/examples
examples_DATA = $(wildcard $(srcdir)/%D%/examples/*.c $(srcdir)/%D%/examples/*.java)

dist_man_MANS += doc/man/opscope.7
