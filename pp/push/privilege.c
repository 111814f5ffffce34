#include "pp/push/privilege.h"

#include <errno.h>
#include <grp.h>
#include <linux/capability.h>
#include <pwd.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

struct op_error *op_drop_privilege(const gid_t *group)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = { 0 };
	const struct passwd *user = getpwnam("opscope") ?: getpwnam("nobody");

	if (!user || !user->pw_uid || !user->pw_gid)
		return op_error_new("there is no ordinary user to push as; run "
				    "'useradd --system opscope'");
	uid_t uid = user->pw_uid;
	gid_t gid = user->pw_gid;
	if (setgroups(group ? 1 : 0, group) || setresgid(gid, gid, gid) || setresuid(uid, uid, uid))
		return op_error_remedy(op_error_sys(errno, "cannot become user %u", uid),
				       "the daemon needs CAP_SETUID and CAP_SETGID to push");
	if (syscall(SYS_capset, &header, none) || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
	    prctl(PR_SET_DUMPABLE, 0, 0, 0, 0))
		return op_error_sys(errno, "cannot give up privilege");
	return NULL;
}
