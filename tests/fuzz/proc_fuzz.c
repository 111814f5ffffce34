#include "libop/proc/cgroup.h"
#include "libop/proc/exits.h"
#include "libop/proc/maps.h"
#include "libop/proc/namespaces.h"
#include "libop/proc/task.h"
#include "libop/proc/usage.h"
#include "tests/fuzz/fuzz.h"

static void check_usage(char *text)
{
	op_auto(op_smaps_parser) struct op_smaps_parser parser = { 0 };
	op_auto_free char *cgroup = op_memory_cgroup_parse(text);
	uint64_t value;

	FUZZ_CHECK(!cgroup || (*cgroup == '/' && strstr(text, cgroup)));
	if (op_size_field_parse(text, "Rss", &value))
		FUZZ_CHECK(value % 1024 == 0 && strstr(text, "Rss:"));
	if (op_size_file_parse(text, &value))
		FUZZ_CHECK(value < INT64_MAX);
	if (op_blocked_stack_parse(text, &value, &(uint64_t){ 0 }))
		FUZZ_CHECK(strchr(text, ' ') != strrchr(text, ' '));
	if (op_run_delay_parse(text, &value))
		FUZZ_CHECK(strspn(strchr(text, ' ') + 1, "0123456789"));
	while (text) {
		const struct op_mapping_usage *usage =
			op_smaps_parser_feed(&parser, strsep(&text, "\n"));

		FUZZ_CHECK(!usage || (usage->mapping.size && *usage->mapping.path));
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	op_auto_free char *text = op_strndup(size ? (const char *)data : "", size);
	struct op_task_status status;
	struct op_task_stat stat;
	struct op_mapping mapping;
	bool executable;
	op_auto_free char *cgroup = op_cgroup_parse(text);
	op_auto(op_cgroup_mount) struct op_cgroup_mount mount = { 0 };
	int64_t offset;

	FUZZ_CHECK(!cgroup || (*cgroup == '/' && strstr(text, cgroup) && !strchr(cgroup, '\n')));
	if (op_cgroup_mount_parse(text, "perf_event", &mount))
		FUZZ_CHECK(strlen(mount.directory) + strlen(mount.root) < size);
	if (op_clock_offset_parse(text, &offset))
		FUZZ_CHECK(strstr(text, "monotonic"));
	if (op_mapping_parse(text, &mapping, &executable)) {
		op_auto_free char *path = op_strip_deleted(mapping.path);

		FUZZ_CHECK(mapping.start + mapping.size > mapping.start);
		FUZZ_CHECK(*mapping.path && !strncmp(path, mapping.path, strlen(path)));
	}
	if (op_task_stat_parse(text, &stat))
		FUZZ_CHECK(strlen(stat.comm) < OP_COMM_SIZE && strstr(text, stat.comm));
	if (op_task_status_parse(text, &status))
		FUZZ_CHECK(strstr(text, "\nUid:"));
	if (op_exit_parse((struct op_bytes){ data, size }, &(struct op_exit){ 0 }))
		FUZZ_CHECK(size > 200);
	check_usage(text);
	return 0;
}

void fuzz_seeds(void)
{
	fuzz_add_text_seed("3:cpu,cpuacct:/docker/a\n1:name=systemd:/\n0::/a:b (deleted)\n");
	fuzz_add_text_seed("30 24 0:26 / /c\\040g rw shared:4 - cgroup2 none rw\n"
			   "31 24 0:27 /a /p rw - cgroup none rw,perf_event\n");
	fuzz_add_text_seed("1000-3000 rw-p 0 00:00 0 [heap]\nRss:  8 kB\nPss: 4 kB\nVmFlags: rd\n");
	fuzz_add_text_seed("9223372036854771712\n4:memory:/a\n-1 0x7ffc10 0x4010\n");
	fuzz_add_text_seed("202 0x7f10 0x80 0x2 0x0 0x0 0x0 0x7ffc10 0x7f4010\n");
	fuzz_add_text_seed("1520833 96041 7\n");
	fuzz_add_text_seed("monotonic  -5  100\nboottime 0 0\n");
	fuzz_add_text_seed("7f00a000-7f00c000 r-xp 00002000 fe:01 1234   /lib/a b.so (deleted)");
	fuzz_add_text_seed("7f00a000-7f00c000 rwxp 00000000 00:00 0");
	fuzz_add_text_seed("42 (a) (b) S 1 42 42 0 -1 4194560 9 0 0 0 1 2 0 0 20 0 1 0 777 8 9\n");
	fuzz_add_text_seed("Name:\tx\nTgid:\t42\nPid:\t43\nUid:\t1\t2\t3\t4\nGid:\t5\t6\t7\t8\n"
			   "NStgid:\t42\t1\nNSpid:\t43\t2\n");
}
