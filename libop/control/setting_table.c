#include <inttypes.h>
#include <limits.h>

#include "libop/base/clock.h"
#include "libop/base/file.h"
#include "libop/base/text.h"
#include "libop/base/units.h"
#include "libop/control/checks.h"
#include "libop/control/push.h"
#include "libop/control/settings.h"
#include "libop/control/wall.h"

// Only op_settings_verify() can tell whether this machine has an event or a group.
static struct op_error *as_typed(const char *text, char **stored)
{
	*stored = op_strdup(text);
	return NULL;
}

static struct op_error *number_from(uint64_t least, const char *text, char **stored)
{
	uint64_t number;

	OP_TRY(op_parse_number(text, least, INT_MAX, &number));
	*stored = op_format("%" PRIu64, number);
	return NULL;
}

static struct op_error *frequency(const char *text, char **stored)
{
	return number_from(1, text, stored);
}

static struct op_error *depth(const char *text, char **stored)
{
	return number_from(0, text, stored);
}

static struct op_error *size(const char *text, char **stored)
{
	uint64_t bytes;

	OP_TRY(op_parse_size(text, &bytes));
	*stored = op_format("%" PRIu64, bytes);
	return NULL;
}

static struct op_error *memory_period(const char *text, char **stored)
{
	uint64_t period;

	OP_TRY(op_parse_memory_period(text, &period));
	*stored = op_format("%" PRIu64, period / OP_MILLISECOND);
	return NULL;
}

static struct op_error *wall_choice(const char *text, char **stored)
{
	op_auto(op_wall_choice) struct op_wall_choice choice = { 0 };

	OP_TRY(op_wall_choice_parse(text, &choice));
	return as_typed(text, stored);
}

static struct op_error *wall_interval(const char *text, char **stored)
{
	uint64_t interval;

	OP_TRY(op_wall_interval_parse(text, &interval));
	return as_typed(text, stored);
}

static struct op_error *a_second_or_more(const char *text, char **stored)
{
	uint64_t duration;

	OP_TRY(op_parse_duration(text, 0, &duration));
	if (duration < OP_SECOND)
		return op_error_new("%s is too short; give 1s or more", text);
	return as_typed(text, stored);
}

static struct op_error *store_size(const char *text, char **stored)
{
	uint64_t bytes;

	OP_TRY(op_parse_size(text, &bytes));
	if (bytes < 1 << 20)
		return op_error_new("%s is too small; give 1M or more", text);
	return as_typed(text, stored);
}

static struct op_error *separation(const char *text, char **stored)
{
	op_auto(op_strings) op_strings items = { 0 };

	op_split_list(text, &items);
	OP_TRY(op_check_choices(&items, "none, lib, library, kernel, thread, cpu, all"));
	return as_typed(text, stored);
}

// The daemon has another working directory.
static struct op_error *images(const char *text, char **stored)
{
	op_auto(op_strings) op_strings items = { 0 };
	op_auto(op_buffer) struct op_buffer list = { 0 };

	if (op_equal(text, "all"))
		return as_typed(text, stored);
	op_split_list(text, &items);
	if (!items.count)
		return op_error_new("the list is empty; give the paths of programs, or 'all'");
	op_vector_each(item, &items) {
		if (**item != '/' && access(*item, F_OK))
			return op_error_new("there is no %s here; give the program's full path",
					    *item);
		op_auto_free char *path = op_absolute_path(*item);
		op_buffer_text(&list, list.size ? "," : "");
		for (const char *at = path; *at; at++)
			op_buffer_printf(&list, "%s%c", *at == ',' ? "\\" : "", *at);
	}
	return as_typed(op_buffer_as_text(&list), stored);
}

static struct op_error *vmlinux(const char *text, char **stored)
{
	*stored = op_equal(text, OP_NO_VMLINUX) ? op_strdup(text) : op_absolute_path(text);
	return NULL;
}

const struct op_setting_row op_setting_table[OP_SETTING_COUNT] = {
	[OP_SETTING_EVENTS] = {
		.key = "EVENTS", .option = "event", .letter = 'e', .argument = "SPEC",
		.help = "sample NAME[:COUNT[:UNITMASK[:KERNEL[:USER]]]]; may be repeated",
		.normalise = as_typed, .is_list = true,
	},
	[OP_SETTING_FREQUENCY] = {
		.key = "FREQUENCY", .option = "frequency", .letter = 'F', .argument = "HZ",
		.help = "samples a second for events with no count (default: 99)",
		.normalise = frequency,
	},
	[OP_SETTING_CALLGRAPH] = {
		.key = "CALLGRAPH", .option = "callgraph", .letter = 'c', .argument = "DEPTH",
		.help = "keep this many frames of each stack; 0 records no stacks",
		.normalise = depth,
		.negation = "no-callgraph", .negation_value = "0",
		.negation_help = "record no stacks",
	},
	[OP_SETTING_SEPARATE] = {
		.key = "SEPARATE", .option = "separate", .letter = 'p', .argument = "LIST",
		.help = "make reports split by: none, lib, kernel, thread, cpu, all",
		.normalise = separation, .is_list = true,
	},
	[OP_SETTING_IMAGES] = {
		.key = "IMAGE_FILTER", .option = "image", .letter = 'i', .argument = "LIST",
		.help = "keep only processes that run these programs (default: all)",
		.normalise = images, .is_list = true,
	},
	[OP_SETTING_VMLINUX] = {
		.key = "VMLINUX", .option = "vmlinux", .argument = "FILE",
		.help = "name kernel code from this file (default: /proc/kallsyms)",
		.normalise = vmlinux,
		.negation = "no-vmlinux", .negation_value = OP_NO_VMLINUX,
		.negation_help = "do not name kernel code",
	},
	[OP_SETTING_RING_SIZE] = {
		.key = "RING_SIZE", .option = "ring-size", .argument = "SIZE",
		.help = "size of each CPU's sample buffer, such as 4M",
		.normalise = size,
	},
	[OP_SETTING_GROUP] = {
		.key = "GROUP", .option = "group", .argument = "NAME",
		.help = "let this group read the recordings and --status (default: root's)",
		.normalise = as_typed,
	},
	[OP_SETTING_MEMORY] = {
		.key = "MEMORY", .option = "memory", .argument = "MS",
		.help = OP_MEMORY_HELP,
		.normalise = memory_period, .is_optional = true,
		.negation = "no-memory", .negation_value = "default",
		.negation_help = "do not trace memory use (the default)",
	},
	[OP_SETTING_WALL] = {
		.key = "WALL", .option = "wall", .argument = "LIST",
		.help = "record wall time of each /PROGRAM, tgid:PID and cgroup:PATH",
		.normalise = wall_choice, .is_list = true,
		.negation = "no-wall", .negation_value = "default",
		.negation_help = "record no wall time (the default)",
	},
	[OP_SETTING_WALL_INTERVAL] = {
		.key = "WALL_INTERVAL", .option = "wall-interval", .argument = "DURATION",
		.help = OP_WALL_INTERVAL_HELP,
		.normalise = wall_interval,
	},
	[OP_SETTING_SLICE] = {
		.key = "SLICE", .option = "slice", .argument = "DURATION",
		.help = "start a new slice this often, down to 1s (default: 10m)",
		.normalise = a_second_or_more,
	},
	[OP_SETTING_MAX_SIZE] = {
		.key = "MAX_SIZE", .option = "max-size", .argument = "SIZE",
		.help = "delete the oldest slices to stay under this size (default: 2G)",
		.normalise = store_size,
	},
	[OP_SETTING_MAX_AGE] = {
		.key = "MAX_AGE", .option = "max-age", .argument = "DURATION",
		.help = "delete slices that are older than this (default: 7d)",
		.normalise = a_second_or_more,
	},
	[OP_SETTING_PUSH] = {
		.key = "PUSH", .option = "push", .argument = "URL",
		.help = "also send the samples to this Grafana Pyroscope server",
		.normalise = op_push_url_setting,
		.negation = "no-push", .negation_value = "default",
		.negation_help = "send nothing (the default)",
	},
	[OP_SETTING_LABELS] = {
		.key = "LABELS", .option = "label", .argument = "KEY=VALUE",
		.help = "label what is pushed; may be repeated",
		.normalise = op_push_labels_setting, .is_list = true,
	},
	[OP_SETTING_PUSH_INTERVAL] = {
		.key = "PUSH_INTERVAL", .option = "push-interval", .argument = "DURATION",
		.help = "time that each pushed profile covers (default: 15s)",
		.normalise = op_push_interval_setting,
	},
	[OP_SETTING_PUSH_TENANT] = {
		.key = "PUSH_TENANT", .option = "push-tenant", .argument = "ID",
		.help = "tenant to push as, on a server that has several",
		.normalise = op_push_tenant_setting,
	},
	[OP_SETTING_PUSH_CREDENTIALS] = {
		.key = "PUSH_CREDENTIALS", .option = "push-credentials", .argument = "FILE",
		.help = "root's private file with USER:PASSWORD or Bearer TOKEN",
		.normalise = op_push_file_setting,
	},
	[OP_SETTING_PUSH_CA] = {
		.key = "PUSH_CA", .option = "push-ca", .argument = "FILE",
		.help = "trust these PEM certificates instead of the system's",
		.normalise = op_push_file_setting,
	},
};
