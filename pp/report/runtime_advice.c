#include "pp/report/runtime_advice.h"

#include <fnmatch.h>

#include "libop/base/file.h"
#include "libop/base/text.h"
#include "libop/base/units.h"

enum { LEAST_PERCENT = 5, LEAST_SAMPLES = 20 };
enum { UNKNOWN, CPYTHON };

static const struct {
	const char *name;
	const char *files; // a pattern for its program or its library
	const char *remedy;
} runtimes[] = {
	[UNKNOWN] = { "a JIT compiler", "",
		      "have it write a perf map or a jitdump file, or call libopagent(3)" },
	[CPYTHON] = { "CPython", "?(lib)python*([0-9.])?([dmt])?(.so*)",
		      "run version 3.12 or later with PYTHONPERFSUPPORT=1 or -X perf" },
	{ "Node", "@(node|nodejs|libnode.so*)",
	  "run it with --perf-basic-prof-only-functions --interpreted-frames-native-stack --no-logfile-per-isolate --logfile=+" },
	{ ".NET", "@(dotnet|libcoreclr.so|libclrjit.so)",
	  "run it with DOTNET_PerfMapEnabled=2 DOTNET_PerfMapStubGranularity=2" },
	{ "a JVM", "@(java|libjvm.so)",
	  "record as its user or as root, so that it can be read, or start it with -agentpath:libjprof.so" },
	{ "LuaJIT", "?(lib)luajit*", "build it with -DLUAJIT_USE_PERFTOOLS" },
	{ "PHP", "@(php|php[0-9-]*|libphp*|opcache.so)", "run it with -d opcache.jit_debug=0x10" },
	{ "Erlang", "beam?(.*)", "run it with +JPperf true" },
	{ "Ruby", "?(lib)ruby*([0-9.-])?(.so*)", "run it with --yjit-perf" },
	{ "Julia", "@(julia|libjulia*)", "run it with ENABLE_JITPROFILING=1" },
	{ "Wasmtime", "?(lib)wasmtime?(.so)", "run it with --profile=jitdump" },
	{ "PostgreSQL", "@(postgres|llvmjit.so)", "start it with -c jit_profiling_support=on" },
};

struct process_counts {
	size_t runtime;
	uint64_t anonymous;
	uint64_t in_python;
};

struct census {
	struct process_counts *processes;
	uint64_t all;
};

static void census_cleanup(struct census *census)
{
	free(census->processes);
}

static size_t runtime_of(const struct op_profile_image *image)
{
	for (size_t i = CPYTHON; i < OP_LENGTH(runtimes); i++)
		if (!fnmatch(runtimes[i].files, op_basename(image->info.path), FNM_EXTMATCH))
			return i;
	return UNKNOWN;
}

static struct census take_census(const struct op_profile *profile)
{
	struct census census = { .processes = op_alloc(profile->processes.count,
						       sizeof(*census.processes)) };
	op_auto_free size_t *owners = op_alloc(profile->images.count, sizeof(*owners));

	op_each_id(id, &profile->images)
		owners[id] = runtime_of(&profile->images.items[id]);
	op_each_id(id, &profile->processes)
		census.processes[id].runtime = owners[profile->processes.items[id].info.executable];
	op_vector_each(sample, &profile->samples) {
		struct process_counts *process =
			&census.processes[op_sample_process(profile, sample)];
		uint32_t image = op_symbol_image(profile, op_sample_leaf(profile, sample)->symbol);

		op_weight_add(&census.all, sample->count);
		if (profile->images.items[image].info.kind == OP_IMAGE_ANONYMOUS)
			op_weight_add(&process->anonymous, sample->count);
		// CPython generates next to nothing, so what it hosts is the likelier author.
		if (owners[image] == CPYTHON)
			op_weight_add(&process->in_python, sample->count);
		else if (owners[image] && process->runtime <= CPYTHON)
			process->runtime = owners[image];
	}
	return census;
}

static bool is_many(const struct op_profile *profile, uint64_t part, uint64_t all)
{
	return op_percent(part, all) >= LEAST_PERCENT &&
	       part / profile->denominator >= LEAST_SAMPLES;
}

// The collector's notice names the cause, so it says more than advice could.
static bool is_unreadable_jvm(const struct op_profile *profile, uint32_t process)
{
	op_vector_each(notice, &profile->recording.notices)
		if (op_equal(notice->topic, "jvm-memory") &&
		    notice->tgid == profile->processes.items[process].info.id.tgid)
			return true;
	return false;
}

void op_advise_on_unnamed_code(const struct op_profile *profile, op_strings *advice)
{
	op_auto(census) struct census census = take_census(profile);
	uint64_t unnamed[OP_LENGTH(runtimes)] = { 0 };

	for (size_t id = 1; id < profile->processes.count; id++) {
		const struct process_counts *process = &census.processes[id];

		if (is_unreadable_jvm(profile, id))
			continue;
		op_weight_add(&unnamed[process->runtime == CPYTHON ? UNKNOWN : process->runtime],
			      process->anonymous);
		if (!profile->processes.items[id].has_named_code)
			op_weight_add(&unnamed[CPYTHON], process->in_python);
	}
	for (size_t i = 0; i < OP_LENGTH(runtimes); i++)
		if (is_many(profile, unnamed[i], census.all))
			op_vector_push(
				advice,
				op_format(
					"%.0f%% of the samples are in %s, which seems to be %s; to name %s, %s",
					op_percent(unnamed[i], census.all),
					i == CPYTHON ? "an interpreter" :
						       "unnamed code from a runtime",
					runtimes[i].name,
					i == CPYTHON ? "the Python functions" : "it",
					runtimes[i].remedy));
}

bool op_python_is_behind_interpreter(const struct op_profile *profile)
{
	op_auto(census) struct census census = take_census(profile);
	uint64_t hidden = 0;

	for (size_t id = 1; id < profile->processes.count; id++)
		if (profile->processes.items[id].has_named_code)
			op_weight_add(&hidden, census.processes[id].in_python);
	return is_many(profile, hidden, census.all);
}
