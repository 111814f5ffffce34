#include "pp/import/oprofile_facts.h"

#include <elf.h>
#include <inttypes.h>
#include <strings.h>

#include "libop/base/file.h"
#include "libop/base/text.h"
#include "libop/base/units.h"
#include "libop/session/info.h"

enum { FIGURE_LIMIT = 64, HIGHEST_MHZ = 1000000 };

static const double negligible_percent = 0.01;

// Other numbers changed their meaning between releases.
static const struct {
	uint32_t type;
	const char *family_and_model;
	const char *name;
} cpus[] = {
	{ 41, "i386/arch_perfmon", "Intel Architectural Perfmon" },
	{ 67, "i386/haswell", "Intel Haswell microarchitecture" },
	{ 69, "x86-64/generic", "AMD64 generic" },
	{ 80, "i386/skylake", "Intel Skylake microarchitecture" },
};

void op_oprofile_put_cpu(struct op_buffer *info, const struct op_oprofile_file *file)
{
	op_auto_free char *numbered = op_format("OProfile CPU type %" PRIu32, file->cpu_type);
	op_auto_free char *mhz = op_format("%g", file->mhz);
	const char *name = numbered;

	for (size_t i = 0; i < OP_LENGTH(cpus); i++)
		if (cpus[i].type == file->cpu_type) {
			name = cpus[i].name;
			op_property_put(info, OP_PROPERTY_CPU_TYPE, cpus[i].family_and_model);
		}
	op_property_put(info, OP_PROPERTY_CPU_NAME, name);
	if (file->mhz > 0 && file->mhz < HIGHEST_MHZ)
		op_property_put(info, OP_PROPERTY_CPU_MHZ, mhz);
}

void op_oprofile_put_arch(struct op_buffer *info, unsigned machine)
{
	if (machine == EM_X86_64 || machine == EM_AARCH64)
		op_property_put(info, OP_PROPERTY_ARCH,
				machine == EM_X86_64 ? "x86_64" : "aarch64");
}

void op_oprofile_put_event(struct op_buffer *info, uint32_t id, const struct op_oprofile_file *file)
{
	// Descriptions were in OProfile's own tables, not in its recordings.
	op_auto_free char *numbered = op_format("event code 0x%02" PRIx32, file->event_code);
	struct op_event_info event = {
		.id = id,
		.name = file->event,
		.description = strcasecmp(file->event, "CPU_CLK_UNHALTED") ?
				       numbered :
				       "Clock cycles when not halted",
		.flags = OP_EVENT_KERNEL | OP_EVENT_USER | OP_EVENT_SAMPLED,
		.period = file->period ?: 1,
		.unit_mask = file->unit_mask,
		.unit_mask_text = file->unit_mask ? "no description" : "",
	};

	op_event_info_put(info, &event);
}

// Frees the text.
static void put_notice(struct op_buffer *info, const char *topic, char *text)
{
	op_notice_put(info, &(struct op_notice){ .topic = topic, .text = text });
	free(text);
}

static struct op_error *read_figure(const char *stats, const char *name, uint64_t *figure)
{
	op_auto_free char *path = op_format("%s/%s", stats, name);
	op_auto(op_buffer) struct op_buffer contents = { 0 };

	OP_TRY(op_read_file(AT_FDCWD, path, FIGURE_LIMIT, &contents));
	const char *text = op_buffer_as_text(&contents);
	op_auto_free char *line = op_strndup(text, strcspn(text, "\n"));
	return op_error_context(op_parse_number(line, 0, INT64_MAX, figure), "%s", path);
}

static void put_throttling(struct op_buffer *info, const char *stats)
{
	op_auto_free char *path = op_format("%s/throttled", stats);
	op_auto(op_strings) op_strings events = { 0 };

	op_error_free(op_list_directory(AT_FDCWD, path, &events));
	op_vector_each(event, &events)
		put_notice(info, "throttled",
			   op_format("the kernel throttled %s while OProfile recorded it, so some "
				     "samples were never taken",
				     *event));
}

struct op_error *op_oprofile_put_losses(struct op_buffer *info, const char *session_path,
					uint64_t samples)
{
	op_auto_free char *stats = op_format("%s/stats", session_path);
	op_auto(op_strings) op_strings names = { 0 };
	op_auto(op_buffer) struct op_buffer causes = { 0 };
	struct op_error *damage = NULL;
	double lost = 0;

	put_throttling(info, stats);
	op_error_free(op_list_directory(AT_FDCWD, stats, &names));
	op_vector_each(name, &names) {
		uint64_t figure = 0;

		if (!op_after_prefix(*name, "lost_"))
			continue;
		struct op_error *error = read_figure(stats, *name, &figure);
		if (error) {
			op_error_free(damage);
			damage = error;
		} else if (figure) {
			op_buffer_printf(&causes, "%s%s %" PRIu64, causes.size ? ", " : "", *name,
					 figure);
			lost += (double)figure;
		}
	}
	if (100 * lost > negligible_percent * (lost + (double)samples))
		put_notice(
			info, "lost-samples",
			op_format("OProfile lost %.0f samples or call arcs (%s), and kept %" PRIu64
				  " samples",
				  lost, op_buffer_as_text(&causes), samples));
	return op_error_context(damage, "skipped a count of lost samples");
}
