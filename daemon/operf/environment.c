#include "daemon/operf/environment.h"

#include <unistd.h>

#include "daemon/operf/node_probe.h"
#include "libop/base/clock.h"
#include "libop/base/install.h"
#include "libop/base/text.h"
#include "libop/jit/log_format.h"
#include "libop/session/layout.h"

#define AGENT_FILE "libjprof.so"
#define AGENT_BY_NAME "-agentlib:jprof"
#define JAVA_OPTIONS "JAVA_TOOL_OPTIONS"
#define LIBRARY_PATH "LD_LIBRARY_PATH"
#define NODE_OPTIONS "NODE_OPTIONS"
// NODE_FRAMES gives each interpreted function a frame of its own.
#define NODE_FUNCTIONS "--perf-basic-prof-only-functions"
#define NODE_FRAMES "--interpreted-frames-native-stack"
#define NODE_MAP NODE_FUNCTIONS " " NODE_FRAMES
#define NODE_PRELOAD "opscope-node.cjs"
#define PYTHON_MAP "PYTHONPERFSUPPORT"

static const char *value_of(const char *name)
{
	const char *value = getenv(name);

	return value ? value : "";
}

// Ours goes last, so that the user's items keep their precedence. An unset or empty list gets no
// separator: to the loader an empty item means the current directory.
static void append_item(op_strings *variables, const char *name, const char *separator,
			const char *item)
{
	const char *list = value_of(name);

	op_vector_push(variables, op_format("%s=%s%s%s", name, list, *list ? separator : "", item));
}

// False if the loader would split or expand the directory's name.
static bool add_library_directory(const char *library, op_strings *variables)
{
	op_auto_free char *directory = op_strndup(library, strrchr(library, '/') - library);
	op_auto_free char *list = op_format(":%s:", value_of(LIBRARY_PATH));
	op_auto_free char *item = op_format(":%s:", directory);

	if (strpbrk(directory, ":;$"))
		return false;
	if (!strstr(list, item))
		append_item(variables, LIBRARY_PATH, ":", directory);
	return true;
}

// NULL if the path cannot be written as an option. The JVM splits its options at white space
// outside quotes, has no escapes, and ends an agent's path at the first "=".
static char *agent_option(const char *library)
{
	if (strchr(library, '=') || (strchr(library, '"') && strchr(library, '\'')))
		return NULL;
	const char *quote = strchr(library, '"')	     ? "'" :
			    strpbrk(library, " \t\n\v\f\r'") ? "\"" :
							       "";
	return op_format("%s-agentpath:%s%s", quote, library, quote);
}

static struct op_error *set_up_java(bool inject, op_strings *variables)
{
	const char *options = value_of(JAVA_OPTIONS);
	op_auto_free char *library = NULL;

	OP_TRY(op_find_library(AGENT_FILE, &library));
	bool findable = add_library_directory(library, variables);
	if (!inject || strstr(options, AGENT_FILE) || strstr(options, AGENT_BY_NAME))
		return NULL;
	op_auto_free char *option = agent_option(library);
	if (!option && !findable)
		return op_error_new("a JVM cannot be given the path %s; install opscope under a "
				    "prefix without '=' or quotes",
				    library);
	append_item(variables, JAVA_OPTIONS, " ", option ? option : AGENT_BY_NAME);
	return NULL;
}

static bool has_word_with(const char *const *command, const char *text)
{
	for (; *command; command++)
		if (strstr(*command, text))
			return true;
	return false;
}

// V8 takes "_" for "-".
static bool asks_node_for_names(const char *const *words)
{
	return has_word_with(words, "--perf-basic-prof") || has_word_with(words, "--perf-prof") ||
	       has_word_with(words, "--perf_basic_prof") || has_word_with(words, "--perf_prof");
}

// The user wants V8's log, or Node would not load our file. Node's options end at the script, which
// is told from an option's value only as far as that is certain.
static bool forbids_node_arguments(const char *const *command)
{
	static const char *const prefixes[] = { "--prof", "--log", "--no-log", "--ll" };

	for (const char *const *word = command + 1; *word; word++) {
		if (**word != '-' && (*word[-1] != '-' || strchr(word[-1], '=')))
			break;
		for (size_t i = 0; i < OP_LENGTH(prefixes); i++)
			if (op_after_prefix(*word, prefixes[i]))
				return true;
		if (strstr(*word, "permission") || strstr(*word, "snapshot") ||
		    strstr(*word, "config-file"))
			return true;
	}
	return strstr(value_of(NODE_OPTIONS), "permission");
}

static bool add_node_arguments(const char *const *command, op_strings *arguments)
{
	// "+" is a nameless file in /tmp. V8 will not open /dev/null, and would print its log.
	static const char *const words[] = { NODE_FUNCTIONS, NODE_FRAMES,
					     "--no-logfile-per-isolate", "--logfile=+",
					     "--require" };
	op_auto_free char *preload = NULL;

	if (!operf_is_node(command[0]) || forbids_node_arguments(command) || access("/tmp", W_OK))
		return false;
	op_auto(op_error) struct op_error *missing = op_find_library(NODE_PRELOAD, &preload);
	// Node gives a module its real path, by which this one finds itself among the arguments.
	char *real = missing ? NULL : realpath(preload, NULL);
	if (!real)
		return false;
	for (size_t i = 0; i < OP_LENGTH(words); i++)
		op_vector_push(arguments, op_strdup(words[i]));
	op_vector_push(arguments, real);
	return true;
}

// V8's other ways to name its code also write a log to the current directory, or failing that to
// the standard output. In later versions this way does too, and only arguments can prevent it.
static bool set_up_node(const char *const *command, op_strings *variables, op_strings *arguments)
{
	enum { LAST_QUIET_VERSION = 22 };

	if (asks_node_for_names(command) ||
	    asks_node_for_names((const char *[]){ value_of(NODE_OPTIONS), NULL }))
		return false;
	unsigned version = operf_node_version(command[0], NODE_MAP);
	if (!version)
		return false;
	if (version > LAST_QUIET_VERSION)
		return add_node_arguments(command, arguments);
	append_item(variables, NODE_OPTIONS, " ", NODE_MAP);
	return true;
}

static bool asks_python_for_names(const char *const *command)
{
	for (const char *const *word = command; *word; word++)
		if (op_equal(*word, "-X") && word[1] && op_after_prefix(word[1], "perf"))
			return true;
	return has_word_with(command, "-Xperf") || has_word_with(command, "-X perf");
}

// Versions before 3.12 ignore the variable.
static bool set_up_python(const char *const *command, op_strings *variables)
{
	if (getenv(PYTHON_MAP) || getenv("PYTHON_PERF_JIT_SUPPORT") ||
	    asks_python_for_names(command))
		return false;
	op_vector_push(variables, op_strdup(PYTHON_MAP "=1"));
	return true;
}

// .NET reads each setting under two prefixes.
static const char *dotnet_setting(const char *name)
{
	op_auto_free char *current = op_format("DOTNET_%s", name);
	op_auto_free char *former = op_format("COMPlus_%s", name);

	return getenv(current) ?: getenv(former);
}

// Asks for a jitdump file, which unlike a map has times and code. Gives its directory, or NULL.
static char *set_up_dotnet(const char *log_dir, op_strings *variables)
{
	const char *chosen = dotnet_setting("PerfMapJitDumpPath");

	if (dotnet_setting("PerfMapEnabled"))
		return NULL;
	op_vector_push(variables, op_strdup("DOTNET_PerfMapEnabled=2"));
	// By default .NET 10 logs stubs in blocks, and gives up at the first that it cannot read.
	if (!dotnet_setting("PerfMapStubGranularity"))
		op_vector_push(variables, op_strdup("DOTNET_PerfMapStubGranularity=2"));
	if (!chosen)
		op_vector_push(variables, op_format("DOTNET_PerfMapJitDumpPath=%s", log_dir));
	return op_strdup(chosen ?: log_dir);
}

struct op_error *operf_environment(const char *session_dir, const char *const *command, bool inject,
				   op_strings *variables, op_strings *arguments,
				   struct operf_litter *litter)
{
	op_auto_free char *log_dir = op_format("%s/" OP_LOG_DIR, session_dir);

	op_vector_push(variables, op_format(OP_LOG_DIR_VARIABLE "=%s", log_dir));
	if (inject) {
		litter->node_maps = set_up_node(command, variables, arguments);
		litter->python_maps = set_up_python(command, variables);
		litter->dotnet_directory = set_up_dotnet(log_dir, variables);
		litter->since = op_clock_read(CLOCK_REALTIME_COARSE);
	}
	return op_error_context(set_up_java(inject, variables), "Java methods may go unnamed");
}
