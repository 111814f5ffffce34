#include "pp/model/jit_frames.h"

#include <errno.h>

#include "libop/base/file.h"
#include "libop/base/ranges.h"
#include "libop/image/demangle.h"
#include "libop/image/runtime_names.h"
#include "libop/session/code_file.h"
#include "libop/session/layout.h"
#include "libop/session/scopes.h"

// The scopes of sampled code are decoded once into a tree, and named only where a frame lies.
struct scope_node {
	const struct op_method *method; // or NULL
	int32_t position;
	uint32_t caller; // a node, or 0
	uint32_t line; // in the profile; 0 until a frame needs it
};

struct scope_range {
	uint32_t end;
	uint32_t node;
};

struct compilation {
	uint64_t id;
	uint32_t size;
	uint32_t symbol; // 0 until a frame needs it
	size_t first_range;
	size_t range_count;
};

// What the profile holds of a method. Each part is filled in when a frame first needs it.
struct method_facts {
	uint32_t function;
	uint32_t interpreted; // a symbol
	uint32_t first_line; // known once `file` is
	const char *file;
};

// What is derived from one reading of the file.
struct contents {
	struct op_code_file file;
	OP_VECTOR(struct compilation) compilations; // alongside file.code
	OP_VECTOR(struct method_facts) methods; // alongside file.methods
	OP_VECTOR(struct scope_node) nodes;
	OP_VECTOR(struct scope_range) ranges;
	struct op_ranges late; // to an index in file.code
};

struct op_jit_frames {
	struct op_slice *slice;
	struct op_profile *profile;
	uint32_t process;
	uint32_t image; // 0 until a frame needs it
	bool current;
	off_t size_read;
	struct contents contents;
	struct op_error *failure;
};

static bool find_file(const struct op_jit_frames *jit, char **name, struct stat *status)
{
	*name = op_process_file_name(&jit->profile->processes.items[jit->process].info.id,
				     OP_CODE_SUFFIX);
	return !fstatat(jit->slice->dir, *name, status, 0);
}

struct op_jit_frames *op_jit_frames_new(struct op_slice *slice, uint32_t process)
{
	struct op_jit_frames *jit = op_new(struct op_jit_frames);
	op_auto_free char *name = NULL;
	struct stat status;

	jit->slice = slice;
	jit->profile = slice->profile;
	jit->process = process;
	jit->size_read = -1;
	if (find_file(jit, &name, &status))
		jit->profile->processes.items[process].has_named_code = true;
	return jit;
}

static void forget(struct op_jit_frames *jit)
{
	struct contents *contents = &jit->contents;

	op_code_file_cleanup(&contents->file);
	op_vector_cleanup(&contents->compilations);
	op_vector_cleanup(&contents->methods);
	op_vector_cleanup(&contents->nodes);
	op_vector_cleanup(&contents->ranges);
	op_ranges_cleanup(&contents->late);
	*contents = (struct contents){ 0 };
	op_error_free(op_take(&jit->failure));
}

void op_jit_frames_free(struct op_jit_frames *jit)
{
	op_slice_warn(jit->slice, op_take(&jit->failure));
	op_slice_warn(jit->slice, op_take(&jit->contents.file.damage));
	forget(jit);
	free(jit);
}

void op_jit_frames_expire(struct op_jit_frames *jit)
{
	jit->current = false;
}

// Where late code overlaps, the anonymous frames came before the first of it.
static void index_late_code(struct contents *contents)
{
	op_vector_each(code, &contents->file.code) {
		struct op_range range = { code->address, code->address + code->size,
					  code - contents->file.code.items };

		if (code->flags & OP_CODE_LATE && range.end > range.start &&
		    !op_ranges_overlap(&contents->late, range.start, range.end))
			op_ranges_insert(&contents->late, range);
	}
}

// Code with no time may be stored before its rival appears, and then only the rival has the flag.
static void spread_doubt(struct contents *contents)
{
	op_auto(op_ranges) struct op_ranges uncertain = { 0 };

	op_vector_each(code, &contents->file.code) {
		struct op_range range = { code->address, code->address + code->size, 0 };

		if (!(code->flags & OP_CODE_UNCERTAIN) || range.end <= range.start)
			continue;
		for (struct op_range *old;
		     (old = op_ranges_overlap(&uncertain, range.start, range.end));) {
			range.start = OP_MIN(range.start, old->start);
			range.end = OP_MAX(range.end, old->end);
			op_ranges_remove(&uncertain, old->start);
		}
		op_ranges_insert(&uncertain, range);
	}
	op_vector_each(code, &contents->file.code)
		if (!code->time &&
		    op_ranges_overlap(&uncertain, code->address, code->address + code->size))
			code->flags |= OP_CODE_UNCERTAIN;
}

// Reads the file if it is new or has grown, and says whether it did.
static bool refresh(struct op_jit_frames *jit)
{
	struct contents *contents = &jit->contents;
	struct stat status;

	if (jit->current)
		return false;
	jit->current = true;
	op_auto_free char *name = NULL;
	if (!find_file(jit, &name, &status) || status.st_size == jit->size_read)
		return false;
	forget(jit);
	jit->size_read = status.st_size;
	jit->failure = op_code_file_read(&contents->file, jit->slice->dir, name);
	op_vector_each(code, &contents->file.code)
		op_vector_push(&contents->compilations,
			       (struct compilation){ .id = code->id, .size = code->size });
	op_vector_extend(&contents->methods, contents->file.methods.count);
	op_vector_extend(&contents->nodes, 1);
	index_late_code(contents);
	spread_doubt(contents);
	return true;
}

static uint32_t add_function(struct op_jit_frames *jit, const char *name)
{
	op_auto(op_runtime_name) struct op_runtime_name parsed = { 0 };
	op_auto_free char *stable = op_runtime_name_parse(name, &parsed) ? op_take(&parsed.stable) :
									   op_java_normalize(name);

	if (!jit->image)
		jit->image = op_profile_add_jit_image(jit->profile, jit->process);
	if (!*stable)
		return op_profile_add_function(jit->profile, jit->image, OP_NAMED_BY_MARKER,
					       op_marker_name(OP_MARKER_UNKNOWN));
	return op_profile_add_function(jit->profile, jit->image, OP_NAMED, stable);
}

static struct method_facts *facts_of(struct op_jit_frames *jit, const struct op_method *method)
{
	return &jit->contents.methods.items[method - jit->contents.file.methods.items];
}

static uint32_t function_of(struct op_jit_frames *jit, const struct op_method *method)
{
	uint32_t *function = &facts_of(jit, method)->function;

	if (!*function)
		*function = add_function(jit, method->name);
	return *function;
}

static uint32_t add_line(struct op_jit_frames *jit, uint32_t function, uint32_t caller,
			 const struct op_method *method, int64_t position)
{
	struct op_profile_line line = { .function = function, .caller = caller, .file = "" };

	if (!method)
		return op_profile_add_line(jit->profile, &line);
	struct method_facts *facts = facts_of(jit, method);
	if (!facts->file) {
		facts->file = op_profile_string(jit->profile, method->file);
		facts->first_line = op_method_line(method, -1);
	}
	line.file = facts->file;
	line.line = op_method_line(method, position);
	line.function_line = facts->first_line;
	return op_profile_add_kept_line(jit->profile, &line);
}

static void decode_scopes(struct contents *contents, const struct op_code *code,
			  struct compilation *compilation)
{
	op_auto(op_vector) op_method_list methods = { 0 };
	struct op_cursor scopes = op_cursor_over(code->scopes.data, code->scopes.size);
	struct op_scope_range range = { 0 };
	uint32_t path[OP_INLINE_LIMIT + 1] = { 0 }; // the node at each depth

	op_code_file_methods_of(&contents->file, code, &methods);
	compilation->first_range = contents->ranges.count;
	while (op_scopes_next(&scopes, &range)) {
		for (uint32_t i = range.shared; i < range.depth; i++) {
			struct op_scope scope = range.chain[i];
			struct scope_node node = { .position = scope.position, .caller = path[i] };

			if (scope.method < methods.count)
				node.method = methods.items[scope.method];
			path[i + 1] = op_vector_push(&contents->nodes, node);
		}
		op_vector_push(&contents->ranges,
			       (struct scope_range){ range.end, path[range.depth] });
		compilation->range_count++;
	}
}

// The recursion is at most OP_INLINE_LIMIT deep.
static uint32_t line_of_node(struct op_jit_frames *jit, uint32_t id, uint32_t own_function)
{
	struct scope_node *node = &jit->contents.nodes.items[id];
	uint32_t function = own_function;

	if (!id || node->line)
		return node->line;
	if (node->caller && !node->method)
		function = op_profile_add_marker_function(jit->profile, OP_MARKER_UNKNOWN);
	else if (node->caller && *node->method->name)
		function = function_of(jit, node->method);
	node->line = add_line(jit, function, line_of_node(jit, node->caller, own_function),
			      node->method, node->position);
	return node->line;
}

static uint32_t line_at(struct op_jit_frames *jit, const struct compilation *compilation,
			uint64_t offset)
{
	const struct scope_range *ranges = jit->contents.ranges.items;
	size_t end = compilation->first_range + compilation->range_count;
	size_t low = compilation->first_range;

	for (size_t high = end; low < high;) {
		size_t middle = low + (high - low) / 2;

		if (ranges[middle].end <= offset)
			low = middle + 1;
		else
			high = middle;
	}
	return low == end ? 0 :
			    line_of_node(jit, ranges[low].node,
					 jit->profile->symbols.items[compilation->symbol].function);
}

// Some runtimes put in a name what others log beside it.
static void describe_by_name(struct op_profile *profile, const char *name,
			     struct op_profile_symbol *symbol)
{
	op_auto(op_runtime_name) struct op_runtime_name parsed = { 0 };

	if (!op_runtime_name_parse(name, &parsed))
		return;
	if (parsed.stub)
		symbol->code_kind = OP_CODE_STUB;
	if (parsed.file && (parsed.line || !*symbol->file)) {
		symbol->file = op_profile_string(profile, parsed.file);
		symbol->line = parsed.line;
	}
}

static void add_compilation(struct op_jit_frames *jit, const struct op_code *code,
			    struct compilation *compilation)
{
	struct contents *contents = &jit->contents;
	size_t first_node = contents->nodes.count;
	struct op_profile_symbol symbol = { .function = add_function(jit, code->name),
					    .origin = OP_ORIGIN_JIT,
					    .address = code->address,
					    .size = code->size,
					    .file = "",
					    .slice = jit->slice->id,
					    .code = code->id,
					    .code_kind = code->kind,
					    .code_flags = code->flags,
					    .tier = code->tier };

	if (jit->slice->options->detail & OP_LOAD_LINES)
		decode_scopes(contents, code, compilation);
	// The first node is an outermost one, so it belongs to the compiled method itself.
	const struct scope_node *own = &contents->nodes.items[first_node];
	if (first_node < contents->nodes.count && own->method) {
		symbol.file = own->method->file;
		symbol.line = op_method_line(own->method, -1) ?:
				      op_method_line(own->method, own->position);
	}
	describe_by_name(jit->profile, code->name, &symbol);
	compilation->symbol = op_profile_add_symbol(jit->profile, &symbol);
}

static uint32_t location_in(struct op_jit_frames *jit, size_t index, uint64_t offset)
{
	struct compilation *compilation = &jit->contents.compilations.items[index];
	const struct op_code *code = &jit->contents.file.code.items[index];

	if (offset >= compilation->size)
		return 0;
	if (!compilation->symbol)
		add_compilation(jit, code, compilation);
	if (!(jit->slice->options->detail & (OP_LOAD_ADDRESSES | OP_LOAD_LINES)))
		return op_profile_add_entry(jit->profile, compilation->symbol);
	uint32_t line = line_at(jit, compilation, offset);
	return op_profile_add_location(
		jit->profile, (struct op_profile_location){ compilation->symbol, line,
							    code->address + offset, offset });
}

uint32_t op_jit_code_location(struct op_jit_frames *jit, uint32_t code, uint64_t offset)
{
	const struct contents *contents = &jit->contents;
	size_t guess = (size_t)code - 1;

	// Ids usually follow the file's order, and this path touches far less memory.
	if (guess < contents->compilations.count && contents->compilations.items[guess].id == code)
		return location_in(jit, guess, offset);
	const struct op_code *found = op_code_file_code(&contents->file, code);
	if (!found && refresh(jit))
		found = op_code_file_code(&contents->file, code);
	return found ? location_in(jit, found - contents->file.code.items, offset) : 0;
}

uint32_t op_jit_late_location(struct op_jit_frames *jit, uint64_t address)
{
	if (jit->size_read < 0)
		refresh(jit);
	const struct op_range *range = op_ranges_find(&jit->contents.late, address);
	return range ? location_in(jit, range->value, address - range->start) : 0;
}

uint32_t op_jit_method_location(struct op_jit_frames *jit, uint32_t method, int64_t position)
{
	const struct op_method *found = op_code_file_method(&jit->contents.file, method);
	unsigned detail = jit->slice->options->detail;

	if (!found && refresh(jit))
		found = op_code_file_method(&jit->contents.file, method);
	if (!found)
		return 0;
	struct method_facts *facts = facts_of(jit, found);
	if (!facts->interpreted) {
		struct op_profile_symbol symbol = { .function = function_of(jit, found),
						    .origin = OP_ORIGIN_INTERPRETED,
						    .file = found->file,
						    .line = op_method_line(found, -1) };

		facts->interpreted = op_profile_add_symbol(jit->profile, &symbol);
	}
	struct op_profile_location location = { .symbol = facts->interpreted };
	if (detail & (OP_LOAD_ADDRESSES | OP_LOAD_LINES))
		location.offset = position;
	if (detail & OP_LOAD_LINES)
		location.line = add_line(jit, facts->function, 0, found, position);
	return op_profile_add_location(jit->profile, location);
}
