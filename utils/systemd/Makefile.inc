# systemd looks here if the prefix is /usr or /usr/local.
systemdunitdir = $(prefix)/lib/systemd/system
UNITS = oprofiled.service opjitclean.service opjitclean.timer
EXTRA_DIST += %D%/oprofiled.service.in %D%/opjitclean.service.in %D%/opjitclean.timer.in
INSTALL_HOOKS += install-units
UNINSTALL_HOOKS += uninstall-units

# Made at installation, because the prefix may be given only then.
install-units:
	$(MKDIR_P) '$(DESTDIR)$(systemdunitdir)'
	for unit in $(UNITS); do \
		sed -e 's|[@]bindir@|$(bindir)|g' -e 's|[@]docdir@|$(docdir)|g' \
			$(srcdir)/%D%/$$unit.in >'$(DESTDIR)$(systemdunitdir)'/$$unit && \
		chmod 644 '$(DESTDIR)$(systemdunitdir)'/$$unit || exit; \
	done
uninstall-units:
	for unit in $(UNITS); do rm -f '$(DESTDIR)$(systemdunitdir)'/$$unit; done
