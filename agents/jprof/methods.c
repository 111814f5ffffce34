#include "agents/jprof/methods.h"

#include <ctype.h>

#include "agents/jprof/agent.h"

enum {
	FIRST_CAPACITY = 1024,
	// Nothing says when a jmethodID dies, so the cache starts afresh at this size (8 MiB).
	CAPACITY_LIMIT = 512 << 10,
};

static void deallocate(void *memory)
{
	if (memory)
		(*jprof.jvmti)->Deallocate(jprof.jvmti, memory);
}

static void delete_reference(jobject object)
{
	JNIEnv *jni;

	if (object && (*jprof.vm)->GetEnv(jprof.vm, (void **)&jni, JNI_VERSION_1_2) == JNI_OK)
		(*jni)->DeleteLocalRef(jni, object);
}

// "pkg/Class.java", from the signature "Lpkg/Class$Inner;" and the class file's "Class.java".
static void add_source_path(struct op_buffer *file, jclass class, const char *signature)
{
	const char *package = signature + 1;
	size_t length = 0;
	char *source = NULL;

	if ((*jprof.jvmti)->GetSourceFileName(jprof.jvmti, class, &source))
		return;
	// Up to JDK 14, the name of a lambda's class ends in a slash and a number.
	for (const char *at = package; (at = strchr(at, '/')); at++)
		if (!isdigit((unsigned char)at[1]))
			length = at + 1 - package;
	op_buffer_add(file, package, length);
	op_buffer_text(file, source);
	deallocate(source);
}

// `file` may be NULL.
static void identify(jmethodID method, struct op_buffer *name, struct op_buffer *file)
{
	jvmtiEnv *jvmti = jprof.jvmti;
	jclass class = NULL;
	char *class_signature = NULL;
	char *method_name = NULL;
	char *signature = NULL;

	op_buffer_clear(name);
	if (!(*jvmti)->GetMethodDeclaringClass(jvmti, method, &class) &&
	    !(*jvmti)->GetClassSignature(jvmti, class, &class_signature, NULL) &&
	    !(*jvmti)->GetMethodName(jvmti, method, &method_name, &signature, NULL)) {
		op_buffer_text(name, class_signature);
		op_buffer_text(name, method_name);
		op_buffer_text(name, signature);
		if (file)
			add_source_path(file, class, class_signature);
	}
	deallocate(class_signature);
	deallocate(method_name);
	deallocate(signature);
	delete_reference(class);
}

void jprof_method_name(jmethodID method, struct op_buffer *name)
{
	identify(method, name, NULL);
}

bool jprof_method_is_native(jmethodID method)
{
	jboolean native = JNI_FALSE;

	return !(*jprof.jvmti)->IsMethodNative(jprof.jvmti, method, &native) && native;
}

static void add_lines(struct op_buffer *lines, jmethodID method)
{
	jvmtiLineNumberEntry *table = NULL;
	jint count = 0;

	if ((*jprof.jvmti)->GetLineNumberTable(jprof.jvmti, method, &count, &table))
		return;
	for (jint i = 0; i < count; i++) {
		op_buffer_varint(lines, table[i].start_location);
		op_buffer_varint(lines, (uint32_t)table[i].line_number);
	}
	deallocate(table);
}

// Puts the method's record in the chunk and returns its new id, or 0.
static uint32_t describe(struct jprof_methods *methods, jmethodID method, struct op_buffer *chunk)
{
	op_buffer_clear(&methods->file);
	op_buffer_clear(&methods->lines);
	identify(method, &methods->name, &methods->file);
	if (!*op_buffer_as_text(&methods->name))
		return 0;
	add_lines(&methods->lines, method);
	if (methods->lines.failed)
		return 0;
	op_method_put(chunk, &(struct op_method){ .id = ++methods->last_id,
						  .name = op_buffer_as_text(&methods->name),
						  .file = op_buffer_as_text(&methods->file),
						  .lines = op_buffer_bytes(&methods->lines) });
	return methods->last_id;
}

void jprof_methods_forget(struct jprof_methods *methods)
{
	free(methods->known.slots);
	methods->known = (struct op_map){ 0 };
}

// op_map_put() would abort the JVM when memory runs out.
static bool make_room(struct op_map *map)
{
	if (map->count < map->capacity / 2)
		return true;
	struct op_map larger = { .capacity = OP_MAX(map->capacity * 2, FIRST_CAPACITY),
				 .count = map->count };
	larger.slots = calloc(larger.capacity, sizeof(*larger.slots));
	if (!larger.slots)
		return false;
	op_map_each(slot, map)
		*op_map_probe(&larger, slot->key) = *slot;
	free(map->slots);
	*map = larger;
	return true;
}

void jprof_methods_begin(struct jprof_methods *methods)
{
	if (methods->known.capacity >= CAPACITY_LIMIT)
		jprof_methods_forget(methods);
	op_buffer_clear(&methods->used);
	op_buffer_clear(&methods->list);
}

bool jprof_methods_refer(struct jprof_methods *methods, jmethodID method, struct op_buffer *chunk,
			 uint32_t *index)
{
	const uint32_t *used = (const uint32_t *)methods->used.data;
	uint32_t used_count = methods->used.size / sizeof(*used);

	if (!make_room(&methods->known))
		return false;
	struct op_map_slot *slot = op_map_probe(&methods->known, (uintptr_t)method);
	uint32_t id = slot->value >> 32;
	*index = (uint32_t)slot->value;
	if (id && *index < used_count && used[*index] == id)
		return true;
	if (!id) {
		id = describe(methods, method, chunk);
		if (!id)
			return false;
		methods->known.count++;
	}
	*index = used_count;
	*slot = (struct op_map_slot){ (uintptr_t)method, op_pair(id, *index) };
	op_buffer_add(&methods->used, &id, sizeof(id));
	op_buffer_varint(&methods->list, id);
	return !methods->used.failed && !methods->list.failed;
}

uint32_t jprof_methods_id(struct jprof_methods *methods, jmethodID method, struct op_buffer *chunk)
{
	uint32_t index;

	return jprof_methods_refer(methods, method, chunk, &index) ?
		       ((const uint32_t *)methods->used.data)[index] :
		       0;
}
