#include "pp/model/spec.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "libop/base/text.h"
#include "pp/model/load.h"
#include "pp/model/metrics.h"

#define COMPARISON_FORM "'{ FIRST } { SECOND }', with spaces around the braces"

static const char *number(struct op_subject *subject, uint64_t value)
{
	snprintf(subject->room.text, sizeof(subject->room.text), "%" PRIu64, value);
	return subject->room.text;
}

static const struct op_profile_thread *thread_of(const struct op_subject *subject)
{
	return &subject->profile->threads.items[subject->context->thread];
}

static const struct op_process_info *process_of(const struct op_subject *subject)
{
	return &subject->profile->processes.items[thread_of(subject)->process].info;
}

static const char *event_of(struct op_subject *subject)
{
	return subject->profile->events.items[subject->context->event].info.name;
}

static const char *count_of(struct op_subject *subject)
{
	return number(subject, op_profile_period(subject->profile, subject->context->event));
}

static const char *unit_mask_of(struct op_subject *subject)
{
	return number(subject,
		      subject->profile->events.items[subject->context->event].info.unit_mask);
}

static const char *application_of(struct op_subject *subject)
{
	return op_application_name(subject->profile, thread_of(subject)->process, true);
}

static const char *image_of(struct op_subject *subject)
{
	return subject->profile->images.items[subject->image].name;
}

// A module keeps its recorded name, "/ext4", when it is shown by its file's.
static const char *module_of(struct op_subject *subject)
{
	const struct op_image_info *info = &subject->profile->images.items[subject->image].info;

	return info->kind == OP_IMAGE_KERNEL ? info->path : image_of(subject);
}

// An imported recording may lack the next three.
static const char *cpu_of(struct op_subject *subject)
{
	return subject->context->cpu == OP_NO_CPU ? "all" : number(subject, subject->context->cpu);
}

static const char *tgid_of(struct op_subject *subject)
{
	uint32_t tgid = process_of(subject)->id.tgid;

	return tgid ? number(subject, tgid) : "all";
}

static const char *tid_of(struct op_subject *subject)
{
	uint32_t tid = thread_of(subject)->info.tid;

	return tid ? number(subject, tid) : "all";
}

static const char *comm_of(struct op_subject *subject)
{
	return process_of(subject)->comm;
}

static const char *thread_name_of(struct op_subject *subject)
{
	return thread_of(subject)->info.name;
}

static const char *cgroup_of(struct op_subject *subject)
{
	return process_of(subject)->cgroup;
}

static const char *owner_name_of(struct op_subject *subject)
{
	op_cgroup_owner_find(cgroup_of(subject), subject->owner);
	return subject->owner->name;
}

static const char *owner_id_of(struct op_subject *subject)
{
	op_cgroup_owner_find(cgroup_of(subject), subject->owner);
	return subject->owner->id;
}

static const char *state_of(struct op_subject *subject)
{
	return op_context_label(subject->profile, subject->context, OP_LABEL_STATE);
}

static const char *class_of(struct op_subject *subject)
{
	return op_context_label(subject->profile, subject->context, OP_LABEL_CLASS);
}

#define TAG(text, member, type, sample)                                             \
	.prefix = (text), .list = offsetof(struct op_spec, member), .kind = (type), \
	.example = (sample)

const struct op_tag op_tags[] = {
	{ TAG("archive:", archive, OP_TAG_DIRECTORY, "./saved") },
	{ TAG("session:", sessions, OP_TAG_NAME, "previous") },
	{ TAG("session-exclude:", excluded_sessions, OP_TAG_NAME, "previous") },
	{ TAG("from:", from, OP_TAG_TIME, "03:12") },
	{ TAG("to:", to, OP_TAG_TIME, "03:15") },
	{ TAG("event:", events, OP_TAG_NAME, "cpu-clock"), .values = { event_of } },
	{ TAG("count:", counts, OP_TAG_NUMBER, "100000"), .values = { count_of } },
	{ TAG("unit-mask:", unit_masks, OP_TAG_NUMBER, "0x41"), .values = { unit_mask_of } },
	{ TAG("image:", applications, OP_TAG_BINARY, "*/java"), .values = { application_of } },
	{ TAG("lib-image:", images, OP_TAG_BINARY, "*/libc.so*"),
	  .values = { image_of, module_of } },
	{ TAG("image-exclude:", excluded_binaries, OP_TAG_BINARY, "*/libc.so*"),
	  .values = { application_of, image_of, module_of }, .excludes = true },
	{ TAG("cpu:", cpus, OP_TAG_NUMBER, "0,1"), .values = { cpu_of }, .detail = OP_LOAD_CPUS },
	{ TAG("tgid:", tgids, OP_TAG_NUMBER, "1234"), .values = { tgid_of } },
	{ TAG("tid:", tids, OP_TAG_NUMBER, "1234"), .values = { tid_of },
	  .detail = OP_LOAD_THREADS },
	{ TAG("comm:", comms, OP_TAG_GLOB, "java"), .values = { comm_of, thread_name_of },
	  .detail = OP_LOAD_THREADS },
	{ TAG("cgroup:", cgroups, OP_TAG_CGROUP, "nginx.service"),
	  .values = { owner_name_of, cgroup_of, owner_id_of } },
	{ TAG("state:", states, OP_TAG_STATE, "sleeping"), .values = { state_of },
	  .label = OP_LABEL_STATE },
	{ TAG("class:", classes, OP_TAG_GLOB, "java.util.*"), .values = { class_of },
	  .label = OP_LABEL_CLASS },
	// Last, since every word has this prefix.
	{ TAG("", binaries, OP_TAG_BINARY, "./program"),
	  .values = { application_of, image_of, module_of } },
	{ 0 }
};

static struct op_error *add_item(op_strings *list, const struct op_tag *tag, const char *item)
{
	bool is_path = tag->kind == OP_TAG_BINARY || tag->kind == OP_TAG_DIRECTORY;
	op_auto_free char *resolved = is_path ? realpath(item, NULL) : NULL;
	uint64_t value;

	if (tag->kind == OP_TAG_DIRECTORY) {
		if (!resolved)
			return op_error_sys(errno, "cannot open %s", item);
		if (list->count)
			return op_error_new("only one %s can be read at a time", tag->prefix);
	} else if (tag->kind == OP_TAG_TIME && list->count) {
		return op_error_new("a profile has one range, so give %s once", tag->prefix);
	} else if (tag->kind == OP_TAG_STATE && op_state_named(item) == OP_STATES) {
		return op_error_new("'%s' is not a state; use running, runnable, sleeping or io",
				    item);
	} else if (tag->kind == OP_TAG_NUMBER && !op_equal(item, "all")) {
		OP_TRY(op_parse_number(item, 0, UINT64_MAX, &value));
		op_vector_push(list, op_format("%" PRIu64, value));
	} else {
		op_vector_push(list, op_strdup(item));
	}
	if (resolved && (tag->kind == OP_TAG_DIRECTORY || !op_equal(resolved, item)))
		op_vector_push(list, op_take(&resolved));
	return NULL;
}

static struct op_error *check_bare_word(const char *word)
{
	op_auto(op_buffer) struct op_buffer known = { 0 };
	size_t letters = strspn(word, "abcdefghijklmnopqrstuvwxyz-_");

	if (!access(word, F_OK))
		return NULL;
	if (*word == '{' || op_has_suffix(word, "}"))
		return op_error_new("'%s' is out of place: only 'opreport -l' compares profiles, "
				    "given as " COMPARISON_FORM,
				    word);
	if (*word && word[letters] != ':')
		return NULL;
	for (const struct op_tag *tag = op_tags; *tag->prefix; tag++)
		op_buffer_printf(&known, " %s%s", tag->prefix,
				 tag->kind == OP_TAG_DIRECTORY ? "DIR" :
				 tag->kind == OP_TAG_TIME      ? "TIME" :
								 "LIST");
	return op_error_new("'%s' is not a profile specification; give a binary, or one of%s", word,
			    op_buffer_as_text(&known));
}

static struct op_error *parse_word(struct op_spec *spec, const char *word)
{
	op_auto(op_strings) op_strings items = { 0 };
	const struct op_tag *tag = op_tags;
	const char *value;

	while (!(value = op_after_prefix(word, tag->prefix)))
		tag++;
	if (!*tag->prefix)
		OP_TRY(check_bare_word(word));
	if (*value && (!*tag->prefix || tag->kind == OP_TAG_DIRECTORY || tag->kind == OP_TAG_TIME))
		op_vector_push(&items, op_strdup(value));
	else
		op_split_list(value, &items);
	if (!items.count)
		return op_error_new("'%s' needs a value, as in %s%s", word, tag->prefix,
				    tag->example);
	op_vector_each(item, &items)
		OP_TRY(op_error_context(add_item((op_strings *)op_spec_list(spec, tag), tag, *item),
					"%s", word));
	return NULL;
}

struct op_error *op_spec_parse(struct op_spec *spec, const char *const *words)
{
	for (; *words; words++)
		OP_TRY(parse_word(spec, *words));
	return NULL;
}

unsigned op_spec_detail(const struct op_spec *spec)
{
	unsigned detail = 0;

	for (const struct op_tag *tag = op_tags; tag->prefix; tag++)
		detail |= op_spec_list(spec, tag)->count ? tag->detail : 0;
	return detail;
}

bool op_spec_asks_for_wall(const struct op_spec *spec)
{
	op_vector_each(name, &spec->events)
		if (op_equal(*name, "wall"))
			return true;
	return spec->states.count;
}

void op_spec_cleanup(struct op_spec *spec)
{
	for (const struct op_tag *tag = op_tags; tag->prefix; tag++)
		op_strings_cleanup((op_strings *)op_spec_list(spec, tag));
}

struct op_error *op_spec_split(const char *const *words, struct op_spec_sides *sides)
{
	unsigned groups = 0;
	bool inside = false;
	bool balanced = true;

	for (; *words; words++) {
		if (op_equal(*words, "{") || op_equal(*words, "{}")) {
			balanced &= !inside;
			inside = op_equal(*words, "{");
			groups++;
		} else if (op_equal(*words, "}")) {
			balanced &= inside;
			inside = false;
		} else {
			if (!inside || groups == 1)
				op_vector_push(&sides->first, *words);
			if (!inside || groups == 2)
				op_vector_push(&sides->second, *words);
		}
	}
	if (!balanced || inside || (groups && groups != 2))
		return op_error_new("a comparison is written " COMPARISON_FORM);
	op_vector_push(&sides->first, NULL);
	op_vector_push(&sides->second, NULL);
	if (!groups)
		op_spec_sides_cleanup(sides);
	return NULL;
}

void op_spec_sides_cleanup(struct op_spec_sides *sides)
{
	op_vector_cleanup(&sides->first);
	op_vector_cleanup(&sides->second);
}
