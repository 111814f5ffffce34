#include "agents/jprof/jvmpi_methods.h"

#include <search.h>

#include "libop/base/buffer.h"

struct known_class {
	void *id;
	char *file;
	size_t count;
	struct jprof_known_method methods[];
};

// Trees, since op_map aborts when memory runs out. Each item starts with its id.
static void *classes;
static void *methods;

static int compare_ids(const void *left, const void *right)
{
	uintptr_t a;
	uintptr_t b;

	memcpy(&a, left, sizeof(a));
	memcpy(&b, right, sizeof(b));
	return OP_COMPARE(a, b);
}

static void *find(void *const *tree, const void *id)
{
	void **node = tfind((const void *)&id, tree, compare_ids);

	return node ? *node : NULL;
}

static bool put(void **tree, void *item)
{
	void **node = tsearch(item, tree, compare_ids);

	if (node)
		*node = item;
	return node;
}

struct jprof_known_method *jprof_method_recall(jmethodID id)
{
	return find(&methods, id);
}

static void release(struct known_class *class)
{
	for (size_t i = 0; i < class->count; i++) {
		struct jprof_known_method *method = &class->methods[i];

		if (jprof_method_recall(method->id) == method)
			tdelete(method, &methods, compare_ids);
		free(method->name);
	}
	free(class->file);
	free(class);
}

void jprof_class_forget(void *id)
{
	struct known_class *class = find(&classes, id);

	if (!class)
		return;
	tdelete(class, &classes, compare_ids);
	release(class);
}

static char *source_path(const char *class_name, const char *source)
{
	const char *slash = strrchr(class_name, '/');
	int package = slash ? (int)(slash + 1 - class_name) : 0;
	char *path;

	if (!source || !*source || asprintf(&path, "%.*s%s", package, class_name, source) < 0)
		return NULL;
	return path;
}

static void add_method(struct known_class *class, const char *class_name,
		       const struct jvmpi_method *given)
{
	struct jprof_known_method *method = &class->methods[class->count];

	*method = (struct jprof_known_method){ .id = given->id, .file = class->file ?: "" };
	if (!given->name || asprintf(&method->name, "L%s;%s%s", class_name, given->name,
				     given->signature ?: "") < 0)
		return;
	class->count++;
	put(&methods, method);
}

void jprof_class_remember(const struct jvmpi_class *class)
{
	size_t count = class->methods ? OP_MAX(class->method_count, 0) : 0;
	op_auto_free char *name = class->name ? strdup(class->name) : NULL;

	jprof_class_forget(class->id);
	if (!name)
		return;
	struct known_class *known = calloc(1, sizeof(*known) + count * sizeof(*known->methods));
	if (!known)
		return;
	for (char *dot = name; (dot = strchr(dot, '.'));)
		*dot = '/';
	known->id = class->id;
	known->file = source_path(name, class->source);
	for (size_t i = 0; i < count; i++)
		add_method(known, name, &class->methods[i]);
	if (!put(&classes, known))
		release(known);
}
