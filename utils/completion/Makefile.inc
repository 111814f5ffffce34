# bash-completion loads the file that has a command's name, so each is a link to the one script.
bashcompletiondir = $(datadir)/bash-completion/completions
dist_bashcompletion_DATA = %D%/opscope.bash
INSTALL_HOOKS += install-completion-links
UNINSTALL_HOOKS += uninstall-completion-links

.PHONY: install-completion-links uninstall-completion-links
install-completion-links:
	$(MKDIR_P) '$(DESTDIR)$(bashcompletiondir)'
	for command in $(bin_PROGRAMS); do \
		ln -sf opscope.bash '$(DESTDIR)$(bashcompletiondir)'/$$command || exit; \
	done
uninstall-completion-links:
	for command in $(bin_PROGRAMS); do rm -f '$(DESTDIR)$(bashcompletiondir)'/$$command; done
