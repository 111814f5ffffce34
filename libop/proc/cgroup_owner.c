#include "libop/proc/cgroup_owner.h"

#include <stdio.h>

#include "libop/base/text.h"

enum { ID_DIGITS = 64, SHORT_ID_DIGITS = 12 };

// The id in "ID", "RUNTIME-ID", "RUNTIME-ID.scope" or "SLICE:RUNTIME:ID", or NULL.
static const char *container_id(const char *part)
{
	size_t end = strlen(part) - (op_has_suffix(part, ".scope") ? strlen(".scope") : 0);

	// conmon watches a container from outside, in a cgroup that bears the container's id.
	if (end < ID_DIGITS || strstr(part, "-conmon-"))
		return NULL;
	const char *id = part + end - ID_DIGITS;
	if (id > part && !strchr("-:", id[-1]))
		return NULL;
	return strspn(id, "0123456789abcdef") == ID_DIGITS ? id : NULL;
}

static const char *lxc_name(const char *parent, const char *part)
{
	if (op_equal(parent, "lxc") || op_equal(parent, "lxc.payload"))
		return part;
	return op_after_prefix(part, "lxc.payload.");
}

// The kinds of unit that hold processes.
static bool is_unit(const char *part)
{
	static const char *const suffixes[] = { ".service", ".scope", ".socket", ".mount",
						".swap" };

	for (size_t i = 0; i < OP_LENGTH(suffixes); i++)
		if (op_has_suffix(part, suffixes[i]))
			return true;
	return false;
}

static void set_owner(struct op_cgroup_owner *owner, enum op_cgroup_kind kind, const char *id,
		      int id_length, int name_length)
{
	owner->kind = kind;
	snprintf(owner->id, sizeof(owner->id), "%.*s", id_length, id);
	snprintf(owner->name, sizeof(owner->name), "%.*s", name_length, id);
}

static bool claim(struct op_cgroup_owner *owner, const char *parent, const char *part)
{
	const char *id = container_id(part);
	const char *name = lxc_name(parent, part);

	if (id)
		set_owner(owner, OP_CGROUP_CONTAINER, id, ID_DIGITS, SHORT_ID_DIGITS);
	else if (name && *name)
		set_owner(owner, OP_CGROUP_CONTAINER, name, NAME_MAX, NAME_MAX);
	else if (owner->kind != OP_CGROUP_CONTAINER && is_unit(part))
		set_owner(owner, OP_CGROUP_UNIT, part, NAME_MAX, NAME_MAX);
	else
		return false;
	return true;
}

void op_cgroup_owner_find(const char *path, struct op_cgroup_owner *owner)
{
	char parent[NAME_MAX + 1] = "";
	char part[NAME_MAX + 1] = "";

	*owner = (struct op_cgroup_owner){ .root_length = strlen(path) };
	for (const char *at = path; *(at += strspn(at, "/"));) {
		size_t length = strcspn(at, "/");

		snprintf(part, sizeof(part), "%.*s", (int)OP_MIN(length, NAME_MAX), at);
		at += length;
		if (claim(owner, parent, part))
			owner->root_length = at - path;
		memcpy(parent, part, sizeof(parent));
	}
}
