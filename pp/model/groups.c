#include "pp/model/groups.h"

#include <ctype.h>
#include <inttypes.h>

#include "libop/base/map.h"
#include "libop/base/text.h"
#include "libop/proc/cgroup_owner.h"
#include "pp/model/columns.h"
#include "pp/model/metrics.h"

#define UNKNOWN "[unknown]"
#define SEPARATORS " -_#/:.(["

static const struct op_process_info *process_of(const struct op_profile *profile,
						const struct op_profile_context *context)
{
	return &profile->processes.items[profile->threads.items[context->thread].process].info;
}

static void by_cgroup(const struct op_profile *profile, const struct op_profile_context *context,
		      struct op_group_key *key)
{
	const char *path = process_of(profile, context)->cgroup;
	struct op_cgroup_owner owner;

	op_cgroup_owner_find(path, &owner);
	op_buffer_text(&key->name, owner.kind == OP_CGROUP_PLAIN ? path : owner.name);
	op_buffer_add(&key->detail, path, owner.root_length);
}

static void by_process(const struct op_profile *profile, const struct op_profile_context *context,
		       struct op_group_key *key)
{
	const struct op_process_info *process = process_of(profile, context);
	uint32_t id = profile->threads.items[context->thread].process;

	op_buffer_text(&key->name,
		       *process->comm ? process->comm : op_application_name(profile, id, false));
	if (process->id.tgid)
		op_buffer_printf(&key->detail, "%" PRIu32, process->id.tgid);
	key->instance = process->id.start;
}

// Appends the name with "*" for the number that a pool gave it, which is its last.
static void add_pool_name(struct op_buffer *out, const char *name, bool main_thread)
{
	size_t length = strlen(name);
	size_t end = length;

	while (end && !isdigit((unsigned char)name[end - 1]))
		end--;
	size_t start = end;
	while (start && isdigit((unsigned char)name[start - 1]))
		start--;
	bool is_word =
		start && strchr(SEPARATORS, name[start - 1]) && !isalpha((unsigned char)name[end]);
	// The kernel cuts "pool-10-thread-1" before the thread's number.
	bool is_cut = length && strchr(SEPARATORS, name[length - 1]);
	// A main thread has the name of its program, such as "python3".
	bool is_suffix = start && end == length && !main_thread;

	if ((is_word && !is_cut) || is_suffix)
		op_buffer_printf(out, "%.*s*%s", (int)start, name, name + end);
	else
		op_buffer_text(out, name);
}

static void by_thread(const struct op_profile *profile, const struct op_profile_context *context,
		      struct op_group_key *key)
{
	const struct op_thread_info *thread = &profile->threads.items[context->thread].info;
	const struct op_process_info *process = process_of(profile, context);

	key->own_name = *thread->name ? thread->name : process->comm;
	add_pool_name(&key->name, key->own_name, !*thread->name || thread->tid == process->id.tgid);
}

static void by_state(const struct op_profile *profile, const struct op_profile_context *context,
		     struct op_group_key *key)
{
	const struct op_profile_thread *thread = &profile->threads.items[context->thread];

	op_buffer_text(&key->name, thread->folded ?
					   thread->info.name :
					   op_context_label(profile, context, OP_LABEL_STATE));
}

static void by_class(const struct op_profile *profile, const struct op_profile_context *context,
		     struct op_group_key *key)
{
	op_buffer_text(&key->name, op_context_label(profile, context, OP_LABEL_CLASS));
}

static const struct op_group_kind kinds[] = {
	{ .word = "cgroup", .describe = by_cgroup, .detail_key = "path" },
	{ .word = "process", .describe = by_process, .detail_key = "tgid", .numeric_detail = true },
	{ .word = "thread", .describe = by_thread },
	{ .word = "state", .describe = by_state, .label = OP_LABEL_STATE },
	{ .word = "class", .describe = by_class, .label = OP_LABEL_CLASS },
};

struct op_error *op_group_kind_parse(const char *word, const struct op_group_kind **kind)
{
	op_auto(op_buffer) struct op_buffer known = { 0 };

	for (size_t i = 0; i < OP_LENGTH(kinds); i++) {
		if (op_equal(word, kinds[i].word)) {
			*kind = &kinds[i];
			return NULL;
		}
		op_buffer_printf(&known, "%s%s", i ? ", " : "", kinds[i].word);
	}
	return op_error_new("cannot group by '%s'; use one of %s", word, op_buffer_as_text(&known));
}

static const char *keep_name(struct op_groups *groups, const char *name)
{
	return op_intern_string(&groups->strings, *name ? name : UNKNOWN);
}

static uint32_t find_group(struct op_groups *groups, struct op_intern *known,
			   const struct op_profile *profile,
			   const struct op_profile_context *context)
{
	struct op_group_key key = { 0 };

	groups->kind->describe(profile, context, &key);
	if (key.name.failed || key.detail.failed)
		op_out_of_memory();
	const char *name = keep_name(groups, op_buffer_as_text(&key.name));
	const char *own_name = key.own_name ? keep_name(groups, key.own_name) : name;
	const char *detail = op_intern_string(&groups->strings, op_buffer_as_text(&key.detail));
	const uint64_t identity[] = { (uintptr_t)name, (uintptr_t)detail, key.instance };
	uint32_t index = op_intern_add(known, identity, sizeof(identity)) - 1;

	op_buffer_cleanup(&key.name);
	op_buffer_cleanup(&key.detail);
	if (index == groups->list.count)
		op_vector_push(&groups->list,
			       (struct op_group){ .name = own_name, .detail = detail });
	else if (groups->list.items[index].name != own_name)
		groups->list.items[index].name = name;
	return index;
}

// Whether the group has not met this task before. A task is the same one after an exec.
static bool is_new_member(struct op_intern *members, uint32_t group, uint32_t task, uint64_t start)
{
	const uint64_t key[] = { op_pair(group, task), start };
	size_t before = op_intern_count(members);

	return op_intern_add(members, key, sizeof(key)) > before;
}

void op_groups_split(struct op_groups *groups, const struct op_profile *profile,
		     const struct op_group_kind *kind)
{
	op_auto(op_vector) op_u32_vector contexts = { 0 };
	op_auto(op_intern) struct op_intern known = { 0 };
	op_auto(op_intern) struct op_intern processes = { 0 };
	op_auto(op_intern) struct op_intern threads = { 0 };

	groups->kind = kind;
	op_vector_extend(&groups->of_context, profile->contexts.count);
	op_used_contexts(profile, &contexts);
	op_vector_each(id, &contexts) {
		const struct op_profile_context *context = &profile->contexts.items[*id];
		const struct op_thread_info *thread = &profile->threads.items[context->thread].info;
		const struct op_process_id *process = &process_of(profile, context)->id;
		uint32_t folded = profile->threads.items[context->thread].folded;
		uint32_t index = find_group(groups, &known, profile, context);
		struct op_group *group = &groups->list.items[index];

		groups->of_context.items[*id] = index;
		group->processes += is_new_member(&processes, index, process->tgid, process->start);
		if (folded)
			group->folded +=
				is_new_member(&threads, index, context->thread, thread->start) ?
					folded :
					0;
		else
			group->threads +=
				is_new_member(&threads, index, thread->tid, thread->start);
	}
}

void op_groups_cleanup(struct op_groups *groups)
{
	op_vector_cleanup(&groups->list);
	op_vector_cleanup(&groups->of_context);
	op_intern_cleanup(&groups->strings);
}
