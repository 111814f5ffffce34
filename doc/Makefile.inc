doc_DATA = $(wildcard $(srcdir)/%D%/*.md $(srcdir)/%D%/*.png $(srcdir)/%D%/*.svg)

examplesdir = $(docdir)/examples
examples_DATA = $(wildcard $(srcdir)/%D%/examples/*.c $(srcdir)/%D%/examples/*.java)
