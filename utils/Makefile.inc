
bin_PROGRAMS += opjitclean
opjitclean_SOURCES = %D%/opjitclean.c
opjitclean_LDADD = $(LIBOP)
dist_man_MANS += doc/man/opjitclean.1

# Made at installation, because the prefix may be given only then.
crondailydir = $(sysconfdir)/cron.daily
EXTRA_DIST += %D%/opjitclean.cron.in
INSTALL_HOOKS += install-cron-job
UNINSTALL_HOOKS += uninstall-cron-job
install-cron-job:
	$(MKDIR_P) '$(DESTDIR)$(crondailydir)'
	sed 's|[@]bindir@|$(bindir)|g' $(srcdir)/%D%/opjitclean.cron.in \
		>'$(DESTDIR)$(crondailydir)/opjitclean'
	chmod 755 '$(DESTDIR)$(crondailydir)/opjitclean'
uninstall-cron-job:
	rm -f '$(DESTDIR)$(crondailydir)/opjitclean'

include utils/systemd/Makefile.inc
include utils/completion/Makefile.inc
include utils/opcontrol/Makefile.inc
include utils/ocount/Makefile.inc
include utils/ophelp/Makefile.inc
include utils/check/Makefile.inc
