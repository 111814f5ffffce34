#include "daemon/messages.h"

#include "libop/base/text.h"
#include "libop/cli/cli.h"

static const op_strings *chosen_topics;

static void notify(const char *text)
{
	op_cli_say("%s", text);
}

static void trace(const char *topic, const char *text)
{
	op_vector_each(chosen, chosen_topics)
		if (op_equal(*chosen, topic) || op_equal(*chosen, "all")) {
			op_cli_say("%s: %s", topic, text);
			return;
		}
}

void op_collector_print_messages(struct op_collector_options *options, const op_strings *topics)
{
	chosen_topics = topics;
	options->notify = notify;
	options->trace = topics->count ? trace : NULL;
}
