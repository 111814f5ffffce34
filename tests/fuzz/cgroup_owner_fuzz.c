// The input is a cgroup's path.
#include "libop/base/text.h"
#include "libop/proc/cgroup_owner.h"
#include "tests/fuzz/fuzz.h"

void fuzz_seeds(void)
{
	fuzz_add_text_seed("/lxc.payload.web/system.slice/cron.service");
	fuzz_add_text_seed("/a.slice/docker-0123456789abcdef0123456789abcdef"
			   "0123456789abcdef0123456789abcdef.scope/b");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	op_auto_free char *path = op_strndup(size ? (const char *)data : "", size);
	struct op_cgroup_owner owner;
	struct op_cgroup_owner again;

	op_cgroup_owner_find(path, &owner);
	FUZZ_CHECK(owner.root_length <= strlen(path));
	FUZZ_CHECK((owner.kind == OP_CGROUP_PLAIN) == !*owner.name);
	FUZZ_CHECK(op_after_prefix(owner.id, owner.name));
	path[owner.root_length] = 0;
	FUZZ_CHECK(strstr(path, owner.id));
	op_cgroup_owner_find(path, &again);
	FUZZ_CHECK(op_equal(owner.id, again.id));
	return 0;
}
