#include "daemon/operf/environment.h"

#include "libop/base/install.h"
#include "libop/jit/log_format.h"
#include "libop/session/layout.h"

#define AGENT_FILE "libjprof.so"
#define AGENT_BY_NAME "-agentlib:jprof"
#define JAVA_OPTIONS "JAVA_TOOL_OPTIONS"
#define LIBRARY_PATH "LD_LIBRARY_PATH"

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

struct op_error *operf_environment(const char *session_dir, bool inject, op_strings *variables)
{
	op_vector_push(variables, op_format(OP_LOG_DIR_VARIABLE "=%s/" OP_LOG_DIR, session_dir));
	return op_error_context(set_up_java(inject, variables), "Java methods may go unnamed");
}
