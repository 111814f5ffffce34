doc_DATA = $(wildcard $(srcdir)/%D%/*.md $(srcdir)/%D%/*.png $(srcdir)/%D%/*.svg)

examplesdir = $(docdir)/examples
examples_DATA = $(wildcard $(srcdir)/%D%/examples/*.c $(srcdir)/%D%/examples/*.java)
dist_doc_DATA += doc/architecture.md doc/containers.md
dist_doc_DATA += doc/formats.md doc/testing.md
dist_doc_DATA += doc/debug-information.md
dist_doc_DATA += doc/performance.md doc/runtimes.md
dist_doc_DATA += doc/stacks.md doc/viewer.md doc/viewer.png
dist_doc_DATA += doc/exchange.md
dist_doc_DATA += doc/comparing.md
dist_doc_DATA += doc/always-on.md
dist_man_MANS += doc/man/opscope.7
