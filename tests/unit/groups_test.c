#include "libop/proc/cgroup_owner.h"
#include "pp/model/selection.h"
#include "pp/report/data_table.h"
#include "pp/report/grouped.h"
#include "pp/report/text_table.h"
#include "tests/unit/made_slice.h"

#define SHORT_ID "0123456789ab"
#define ID SHORT_ID "cdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define POD "/kubepods.slice/kubepods-pod12_34.slice"

TEST(owners)
{
	static const struct {
		const char *root, *below, *name;
		enum op_cgroup_kind kind;
	} cases[] = {
		{ "/docker/" ID, "", SHORT_ID, OP_CGROUP_CONTAINER },
		{ "/system.slice/docker-" ID ".scope", "/init.scope", SHORT_ID,
		  OP_CGROUP_CONTAINER },
		{ POD "/cri-containerd-" ID ".scope", "", SHORT_ID, OP_CGROUP_CONTAINER },
		{ POD "/crio-" ID ".scope", "/container", SHORT_ID, OP_CGROUP_CONTAINER },
		{ "/kubepods/burstable/pod12-34/" ID, "", SHORT_ID, OP_CGROUP_CONTAINER },
		{ "/containerd.service/pod.slice:cri-containerd:" ID, "", SHORT_ID,
		  OP_CGROUP_CONTAINER },
		{ "/user@7.service/libpod-" ID ".scope", "", SHORT_ID, OP_CGROUP_CONTAINER },
		{ "/lxc.payload.web/docker/" ID, "", SHORT_ID, OP_CGROUP_CONTAINER },
		{ "/lxc.payload.web", "/system.slice/cron.service", "web", OP_CGROUP_CONTAINER },
		{ "/lxc/101", "/ns", "101", OP_CGROUP_CONTAINER },
		{ "/libpod-conmon-" ID ".scope", "", "libpod-conmon-" ID ".scope", OP_CGROUP_UNIT },
		{ "/user@7.service/app.slice/dbus.service", "/a", "dbus.service", OP_CGROUP_UNIT },
		{ "/lxc.monitor.web", "", "", OP_CGROUP_PLAIN },
		{ "/docker/" ID "0", "", "", OP_CGROUP_PLAIN },
		{ "/system.slice", "", "", OP_CGROUP_PLAIN },
		{ "/", "", "", OP_CGROUP_PLAIN },
		{ "", "", "", OP_CGROUP_PLAIN },
	};

	for (size_t i = 0; i < OP_LENGTH(cases); i++) {
		op_auto_free char *path = op_format("%s%s", cases[i].root, cases[i].below);
		struct op_cgroup_owner owner;

		op_cgroup_owner_find(path, &owner);
		assert_string_equal(owner.name, cases[i].name);
		assert_string_equal(owner.id, op_equal(owner.name, SHORT_ID) ? ID : cases[i].name);
		assert_int_equal(owner.kind, cases[i].kind);
		assert_int_equal(owner.root_length, strlen(cases[i].root));
	}
}

static void expect_groups(const char *word, bool functions,
			  void (*render)(struct op_buffer *, const struct op_table *, bool),
			  const char *expected)
{
	const struct op_profile *profile = load(OP_LOAD_THREADS);
	const struct op_group_kind *kind = NULL;
	op_auto(op_columns) struct op_columns columns = { 0 };
	op_auto(op_groups) struct op_groups groups = { 0 };
	op_auto(op_table) struct op_table table = { 0 };
	op_auto(op_buffer) struct op_buffer text = { 0 };

	expect_success(op_group_kind_parse(word, &kind));
	expect_success(op_columns_split(&columns, profile, 0));
	op_groups_split(&groups, profile, kind);
	op_group_table(
		&(struct op_view){ &table, profile, &columns, &(struct op_view_options){ 0 } },
		&groups, functions);
	render(&text, &table, true);
	assert_string_equal(op_buffer_as_text(&text), expected);
}

static void add_thread(uint32_t tid, const char *name, unsigned count, uint32_t image)
{
	made.sample.thread = (struct op_thread_info){ tid, 7, name };
	add_samples(count, image, 0x100);
}

static void add_process(uint32_t tgid, const char *comm, const char *cgroup, unsigned count)
{
	end_process();
	made.process = (struct op_process_info){ { 7, tgid, 0 }, 1, DEMO, comm, "", cgroup };
	made.writer = op_sample_writer_new(&made.process);
	add_thread(tgid, comm, count, DEMO);
}

TEST(pools)
{
	static const char *const names[] = {
		"pool-1-thread-7",
		"pool-1-thread-12",
		"pool-2-thread-1",
		"GC Thread#3",
		"GC Thread#0",
		"worker_12",
		"worker_1",
		"Thread-2 (run)",
		"Thread-3 (run)",
		"C1 Compiler",
		"C2 Compiler",
		"pool-10-thread-",
		"pool-11-thread-",
		"io0",
		"io1",
		"idle",
		"idle",
		"",
	};

	for (size_t i = 0; i < OP_LENGTH(names); i++)
		add_thread(100 + i, names[i], 1, DEMO);
	add_process(50, "python2", "", 1);
	add_process(51, "python3", "", 1);
	expect_groups("thread", false, op_text_outline,
		      "samples  %        thread\n"
		      "2        10.0000  GC Thread#* (2 threads)\n"
		      "2        10.0000  Thread-* (run) (2 threads)\n"
		      "2        10.0000  idle (2 threads)\n"
		      "2        10.0000  io* (2 threads)\n"
		      "2        10.0000  pool-1-thread-* (2 threads)\n"
		      "2        10.0000  worker_* (2 threads)\n"
		      "1         5.0000  C1 Compiler\n"
		      "1         5.0000  C2 Compiler\n"
		      "1         5.0000  demo\n"
		      "1         5.0000  pool-10-thread-\n"
		      "1         5.0000  pool-11-thread-\n"
		      "1         5.0000  pool-2-thread-1\n"
		      "1         5.0000  python2\n"
		      "1         5.0000  python3\n");
}

static void add_machine(void)
{
	add_samples(1, DEMO, 0x100);
	add_process(50, "java", "/docker/" ID, 4);
	add_thread(60, "worker_1", 2, LIBRARY);
	add_process(51, "sh", "/docker/" ID "/jobs", 2);
	add_process(52, "sh", "/system.slice/cron.service", 7);
}

TEST(cgroups_and_processes)
{
	add_machine();
	expect_groups("cgroup", true, op_text_outline,
		      "samples  %        cgroup, image name       symbol name\n"
		      "8        50.0000  " SHORT_ID " (path /docker/" ID
		      ", 2 processes, 3 threads)\n"
		      "  6        75.0000  demo                     crunch\n"
		      "  2        25.0000  libmix.so                mix\n"
		      "7        43.7500  cron.service (path /system.slice/cron.service)\n"
		      "  7        100.000  demo                     crunch\n"
		      "1         6.2500  [unknown]\n"
		      "  1        100.000  demo                     crunch\n");
	expect_groups("process", false, op_csv_table,
		      "depth,amount,percent,group,tgid,processes,threads\n"
		      "0,7,43.75,\"sh\",52,1,1\n"
		      "0,6,37.5,\"java\",50,1,2\n"
		      "0,2,12.5,\"sh\",51,1,1\n"
		      "0,1,6.25,\"demo\",42,1,1\n");
}

static struct op_error *select_word(const char *word)
{
	op_auto(op_spec) struct op_spec spec = { 0 };

	expect_success(op_spec_parse(&spec, (const char *[]){ word, NULL }));
	return op_select_spec(load(op_spec_detail(&spec)), &spec);
}

TEST(tags)
{
	static const struct {
		const char *word;
		uint64_t count;
	} cases[] = {
		{ "cgroup:" SHORT_ID, 8 }, { "cgroup:" ID, 8 },	   { "cgroup:0123*", 8 },
		{ "cgroup:/docker", 8 },   { "cgroup:*/jobs", 2 }, { "cgroup:cron.service", 7 },
		{ "cgroup:*", 15 },	   { "comm:java", 6 },	   { "comm:worker_*", 2 },
		{ "comm:s?,demo", 10 },
	};

	add_machine();
	for (size_t i = 0; i < OP_LENGTH(cases); i++) {
		uint64_t count = 0;

		expect_success(select_word(cases[i].word));
		op_vector_each(sample, &made.profile->samples)
			count += sample->count;
		assert_int_equal(count, cases[i].count * made.profile->denominator);
	}
	expect_error(select_word("cgroup:/dock"), "cgroup:cron.service");
	expect_error(select_word("comm:jav"), "comm:java");
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(owners), IN_SLICE(pools),
					    IN_SLICE(cgroups_and_processes), IN_SLICE(tags) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
