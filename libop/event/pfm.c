#include "libop/event/pfm.h"

#include <errno.h>
#include <inttypes.h>
#include <perfmon/pfmlib_perf_event.h>
#include <strings.h>

#include "libop/base/buffer.h"

static bool start(void)
{
	// Calls after the first do nothing.
	return pfm_initialize() == PFM_SUCCESS;
}

static pfm_event_info_t event_info(int index)
{
	pfm_event_info_t info = { .size = sizeof(info) };

	if (pfm_get_event_info(index, PFM_OS_NONE, &info) != PFM_SUCCESS)
		return (pfm_event_info_t){ .name = "", .desc = "" };
	return info;
}

static bool get_unit_mask(const pfm_event_info_t *event, int index, pfm_event_attr_info_t *mask)
{
	*mask = (pfm_event_attr_info_t){ .size = sizeof(*mask) };
	return pfm_get_event_attr_info(event->idx, index, PFM_OS_NONE, mask) == PFM_SUCCESS &&
	       mask->type == PFM_ATTR_UMASK;
}

static struct op_error *add_unit_masks(struct op_error *error, const char *name)
{
	op_auto(op_buffer) struct op_buffer list = { 0 };
	const char *pmu_end = strstr(name, "::");
	const char *bare = pmu_end ? pmu_end + 2 : name;
	op_auto_free char *event_name = op_strndup(name, bare - name + strcspn(bare, ":"));
	pfm_event_info_t event = event_info(pfm_find_event(event_name));
	pfm_event_attr_info_t mask;

	for (int i = 0; i < event.nattrs; i++)
		if (get_unit_mask(&event, i, &mask))
			op_buffer_printf(&list, "%s%s", list.size ? ", " : "", mask.name);
	if (!list.size)
		return op_error_remedy(error, "%s has no unit masks", event_name);
	return op_error_remedy(error, "its unit masks are %s", op_buffer_as_text(&list));
}

static bool has_field(const char *text, const char *field)
{
	size_t length = strlen(field);

	for (const char *at = strchr(text, ':'); at; at = strchr(at + 1, ':'))
		if (!strncasecmp(at + 1, field, length) && strcspn(at + 1, ":") == length)
			return true;
	return false;
}

// `full_name` names every unit mask in force, including those that libpfm4 chose by default.
static void describe(int index, const char *full_name, uint64_t given_mask,
		     struct op_event_info *info)
{
	op_auto(op_buffer) struct op_buffer text = { 0 };
	pfm_event_info_t event = event_info(index);
	pfm_event_attr_info_t mask;

	info->unit_mask = given_mask;
	for (int i = 0; i < event.nattrs; i++) {
		if (!get_unit_mask(&event, i, &mask) || mask.equiv)
			continue;
		if (given_mask ? mask.code == given_mask && !text.size :
				 has_field(full_name, mask.name)) {
			info->unit_mask |= mask.code;
			op_buffer_printf(&text, "%s%s", text.size ? "; " : "", mask.desc);
		}
	}
	info->description = op_strdup(event.desc);
	if (text.size || given_mask)
		info->unit_mask_text = op_strdup(text.size ? op_buffer_as_text(&text) : "Custom");
}

static char *pfm_spelling(const struct op_event_spec *spec)
{
	if (spec->unit_mask_name)
		return op_format("%s:%s", spec->name, spec->unit_mask_name);
	if (spec->unit_mask)
		return op_format("%s:0x%" PRIx64, spec->name, spec->unit_mask);
	return op_strdup(spec->name);
}

struct op_error *op_pfm_encode(const struct op_event_spec *spec, struct op_event *event)
{
	op_auto_free char *spelling = pfm_spelling(spec);
	op_auto_free char *full_name = NULL;
	pfm_perf_encode_arg_t encoding = { .attr = &event->attr,
					   .fstr = &full_name,
					   .size = sizeof(encoding) };
	int status = PFM_ERR_NOTFOUND;

	if (start())
		status = pfm_get_os_event_encoding(spelling, PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT,
						   &encoding);
	if (status == PFM_ERR_NOTFOUND)
		return op_error_sys(ENOENT, "libpfm4 has no event %s", spec->name);
	if (status != PFM_SUCCESS)
		return add_unit_masks(op_error_new("%s", pfm_strerror(status)), spec->name);
	describe(encoding.idx, full_name, spec->unit_mask, &event->info);
	return NULL;
}

static void visit_event(int index, const char *pmu, op_event_visitor *visit, void *context)
{
	op_auto(op_vector) OP_VECTOR(struct op_unit_mask) masks = { 0 };
	struct perf_event_attr raw = { .type = PERF_TYPE_RAW };
	pfm_event_info_t info = event_info(index);
	pfm_event_attr_info_t mask;

	for (int i = 0; i < info.nattrs; i++)
		if (get_unit_mask(&info, i, &mask))
			op_vector_push(&masks, (struct op_unit_mask){ mask.name, mask.desc,
								      mask.code, mask.is_dfl });
	visit(&(struct op_event_name){ info.name, info.desc, pmu, info.code,
				       op_event_least_count(&raw), masks.items, masks.count },
	      context);
}

static bool get_core_pmu(int id, pfm_pmu_info_t *pmu)
{
	*pmu = (pfm_pmu_info_t){ .size = sizeof(*pmu) };
	return start() && pfm_get_pmu_info(id, pmu) == PFM_SUCCESS &&
	       pmu->type == PFM_PMU_TYPE_CORE;
}

void op_pfm_each_event(op_event_visitor *visit, void *context)
{
	pfm_pmu_info_t pmu;

	for (int id = PFM_PMU_NONE; id < PFM_PMU_MAX; id++)
		if (get_core_pmu(id, &pmu) && pmu.is_present)
			for (int i = pmu.first_event; i != -1; i = pfm_get_event_next(i))
				visit_event(i, pmu.name, visit, context);
}

bool op_pfm_cpu(struct op_pfm_cpu *cpu)
{
	pfm_pmu_info_t pmu;
	int most = 0;

	// Intel's few architectural events are present beside each model's own.
	for (int id = PFM_PMU_NONE; id < PFM_PMU_MAX; id++)
		if (get_core_pmu(id, &pmu) && pmu.is_present && pmu.nevents > most) {
			most = pmu.nevents;
			*cpu = (struct op_pfm_cpu){ pmu.name, pmu.desc, OP_MAX(pmu.num_cntrs, 0) };
		}
	return most;
}

struct op_error *op_pfm_assume_cpu(const char *name)
{
	op_auto(op_buffer) struct op_buffer known = { 0 };
	op_auto_free char *wanted = op_strdup(name);
	struct op_pfm_cpu cpu;
	pfm_pmu_info_t pmu;

	// libpfm4 would settle for a name that only starts like this one.
	setenv(OP_PFM_CPU_VARIABLE, wanted, 1);
	if (op_pfm_cpu(&cpu) && !strcasecmp(cpu.name, wanted))
		return NULL;
	pfm_terminate();
	unsetenv(OP_PFM_CPU_VARIABLE);
	for (int id = PFM_PMU_NONE; id < PFM_PMU_MAX; id++)
		if (get_core_pmu(id, &pmu))
			op_buffer_printf(&known, "%s%s", known.size ? ", " : "", pmu.name);
	return op_error_new("no CPU type is called '%.80s'; the types are %s", wanted,
			    op_buffer_as_text(&known));
}
