#include "daemon/collector/jvm.h"

#include <errno.h>

#include "daemon/collector/jit.h"
#include "libop/base/clock.h"
#include "libop/base/text.h"
#include "libop/hotspot/method.h"
#include "libop/hotspot/templates.h"

// A class can be unloaded and another take its memory, so a method is checked again now and then:
// soon while it is new, and less often once it has lasted.
#define LONGEST_TRUST OP_SECOND
#define RETRY_INTERVAL (100 * OP_MILLISECOND)
enum { METHOD_LIMIT = 1 << 17, NAMES_LIMIT = 32 << 20 };

struct method {
	uint32_t id; // in the code file
	uint32_t name; // in `names`
	uint64_t first_seen;
	uint64_t checked;
	uint64_t trusted_until;
	struct op_hotspot_method_mark mark;
};

struct op_jvm {
	struct op_process *process;
	struct op_memory_cache *memory;
	enum { UNOPENED, READABLE, UNREADABLE } state;
	uint64_t next_attempt;
	int denial; // the errno of a read that failed through no fault of its address
	bool has_libjvm;
	bool told_unknown;
	bool reuses_methods; // one has been seen to make way for another
	struct op_memory_reader fresh;
	struct op_buffer names;
	struct op_hotspot_tables tables;
	struct op_hotspot_method_reader reader;
	bool sought_monitorenter;
	struct op_memory_span monitorenter;
	struct op_map by_address; // to the index plus one
	OP_VECTOR(struct method) methods;
};

static struct op_jvm *jvm_of(struct op_collector_context *context, struct op_process *process)
{
	if (!process->jvm) {
		process->jvm = op_new(struct op_jvm);
		process->jvm->process = process;
		process->jvm->memory = &context->memory;
	}
	return process->jvm;
}

void op_jvm_forget(struct op_jvm *jvm)
{
	if (!jvm)
		return;
	op_map_cleanup(&jvm->by_address);
	op_vector_cleanup(&jvm->methods);
	op_buffer_cleanup(&jvm->names);
	jvm->told_unknown = false;
	if (jvm->state == UNREADABLE)
		jvm->state = UNOPENED;
}

void op_jvm_free(struct op_jvm *jvm)
{
	if (!jvm)
		return;
	op_jvm_forget(jvm);
	op_hotspot_method_reader_cleanup(&jvm->reader);
	free(jvm);
}

void op_jvm_note_unknown(struct op_collector_context *context, struct op_process *process)
{
	struct op_jvm *jvm = jvm_of(context, process);

	if (jvm->told_unknown)
		return;
	jvm->told_unknown = true;
	op_slice_notice(
		&context->slice, process->id.tgid, "unknown-jvm",
		op_error_new("process %u is a JVM whose tables opscope does not understand, "
			     "so its stacks end at the first Java frame; a newer opscope may",
			     process->id.tgid));
}

static bool note_result(struct op_jvm *jvm, bool succeeded)
{
	if (!succeeded && errno != EFAULT)
		jvm->denial = errno;
	return succeeded;
}

static bool read_memory(void *context, uint64_t address, void *data, size_t size)
{
	struct op_jvm *jvm = context;

	return note_result(jvm, op_memory_cache_read(jvm->memory, (pid_t)jvm->process->running_tid,
						     address, data, size));
}

static bool read_fresh_memory(void *context, uint64_t address, void *data, size_t size)
{
	struct op_jvm *jvm = context;

	return op_proc_read_memory((pid_t)jvm->process->running_tid, address, data, size);
}

bool op_jvm_is_present(const struct op_process *process)
{
	return process->jvm && process->jvm->has_libjvm;
}

const struct op_memory_reader *op_jvm_fresh_memory(const struct op_process *process)
{
	return &process->jvm->fresh;
}

struct library {
	const struct op_elf *elf;
	uint64_t bias;
};

static uint64_t find_export(void *context, const char *name)
{
	const struct library *library = context;
	uint64_t address;

	return op_elf_find_export(library->elf, name, &address) ? address + library->bias : 0;
}

static bool find_libjvm(struct op_collector_context *context, struct op_process *process,
			struct library *library)
{
	op_ranges_each(range, &process->mappings) {
		const struct op_mapped *mapped = op_mapped_of(range);
		uint64_t address;

		if (!op_has_suffix(mapped->image->info.path, "/libjvm.so"))
			continue;
		op_process_load_image(process, context->images, range);
		library->elf = mapped->image->elf;
		// The middle, because a mapping's first page may belong to another segment too.
		uint64_t middle = range->start + (range->end - range->start) / 2;
		if (library->elf &&
		    op_elf_offset_to_address(library->elf, middle - mapped->bias, &address)) {
			library->bias = middle - address;
			return true;
		}
	}
	return false;
}

uint64_t op_jvm_symbol(struct op_collector_context *context, struct op_process *process,
		       const char *name)
{
	struct library library;
	uint64_t address;

	return find_libjvm(context, process, &library) &&
			       op_elf_find_symbol(library.elf, name, &address) ?
		       address + library.bias :
		       0;
}

static void give_up(struct op_collector_context *context, struct op_jvm *jvm)
{
	uint32_t tgid = jvm->process->id.tgid;

	jvm->state = UNREADABLE;
	if (jvm->denial == ESRCH)
		return;
	op_auto_free char *loss =
		op_format(jvm->process->jit && op_jit_has_open_log(jvm->process->jit) ?
				  "interpreted methods of process %u show as [interpreted]" :
				  "the Java code of process %u has no names",
			  tgid);
	op_slice_notice(
		&context->slice, tgid, "jvm-memory",
		jvm->denial ?
			op_error_remedy(op_error_sys(jvm->denial,
						     "%s, because its memory cannot be read", loss),
					"profile as root, or as its user with "
					"kernel.yama.ptrace_scope=0") :
			op_error_new("%s, because opscope does not understand this JVM's tables",
				     loss));
}

static bool open_tables(struct op_collector_context *context, struct op_jvm *jvm)
{
	struct library library;

	if (jvm->state != UNOPENED || context->horizon < jvm->next_attempt)
		return jvm->state == READABLE;
	jvm->next_attempt = context->horizon + RETRY_INTERVAL;
	jvm->denial = 0;
	jvm->fresh = (struct op_memory_reader){ read_fresh_memory, jvm };
	if (!find_libjvm(context, jvm->process, &library))
		return false;
	jvm->has_libjvm = true;
	if (op_hotspot_tables_read(&jvm->tables, (struct op_memory_reader){ read_memory, jvm },
				   find_export, &library) &&
	    op_hotspot_methods_are_understood(&jvm->tables))
		jvm->state = READABLE;
	else if (jvm->denial != ESRCH) // that may be only the thread that we read through
		give_up(context, jvm);
	return jvm->state == READABLE;
}

const struct op_hotspot_tables *op_jvm_tables(struct op_collector_context *context,
					      struct op_process *process)
{
	struct op_jvm *jvm = jvm_of(context, process);

	return open_tables(context, jvm) ? &jvm->tables : NULL;
}

uint64_t op_jvm_trust(uint64_t since, uint64_t now)
{
	return now + OP_MIN(now - OP_MIN(since, now), LONGEST_TRUST);
}

static bool still_holds(struct op_jvm *jvm, struct method *method, uint64_t now, bool verify)
{
	uint8_t witnessed[OP_HOTSPOT_WITNESSED_LIMIT];
	size_t size;

	if (now <= (verify ? method->checked : method->trusted_until))
		return true;
	jvm->denial = 0;
	if (!note_result(jvm, op_proc_read_spans((pid_t)jvm->process->running_tid,
						 method->mark.witnesses, OP_HOTSPOT_WITNESSES,
						 witnessed, &size)))
		return jvm->denial; // a JVM that has gone changes no more
	method->checked = now;
	method->trusted_until = op_jvm_trust(method->first_seen, now);
	return op_hash(witnessed, size) == method->mark.hash;
}

static const struct method *find_method(struct op_jvm *jvm, uint64_t address, uint64_t now,
					bool verify)
{
	uint64_t number = op_map_get(&jvm->by_address, address);
	struct method method = { .first_seen = now, .checked = now, .trusted_until = now };
	struct op_method description;

	if (number && still_holds(jvm, &jvm->methods.items[number - 1], now, verify))
		return &jvm->methods.items[number - 1];
	jvm->reuses_methods |= number != 0;
	op_map_put(&jvm->by_address, address, 0);
	jvm->denial = 0;
	if (!op_hotspot_read_method(&jvm->reader, &jvm->tables, address, &description,
				    &method.mark))
		return NULL;
	if (jvm->methods.count >= METHOD_LIMIT || jvm->names.size >= NAMES_LIMIT)
		op_jvm_forget(jvm);
	op_output_add_method(jvm->process, &description);
	method.id = description.id;
	method.name = jvm->names.size;
	op_buffer_string(&jvm->names, description.name);
	if (jvm->names.failed)
		op_out_of_memory();
	op_map_put(&jvm->by_address, address, op_vector_push(&jvm->methods, method) + 1);
	return &op_vector_last(&jvm->methods);
}

uint32_t op_jvm_method(struct op_collector_context *context, struct op_process *process,
		       uint64_t address, bool verify, const char **name)
{
	struct op_jvm *jvm = process->jvm;
	const struct method *method =
		find_method(jvm, address, context->horizon, verify || jvm->reuses_methods);

	if (!method)
		return 0;
	*name = (const char *)jvm->names.data + method->name;
	return method->id;
}

// The interpreter moves on to the next bytecode before it waits for a monitor.
static bool is_entering_monitor(struct op_jvm *jvm, const struct op_interpreted_frame *found)
{
	if (!jvm->sought_monitorenter)
		jvm->monitorenter = op_hotspot_template(&jvm->tables, OP_BYTECODE_MONITORENTER);
	jvm->sought_monitorenter = true;
	return found->return_address - jvm->monitorenter.address < jvm->monitorenter.size;
}

bool op_jvm_name_frame(struct op_collector_context *context, struct op_process *process,
		       const struct op_interpreted_frame *found, struct op_frame *frame)
{
	struct op_jvm *jvm = jvm_of(context, process);

	if (!open_tables(context, jvm))
		return true;
	const struct method *method = find_method(jvm, found->method, context->horizon, false);
	if (!method) {
		if (jvm->denial && jvm->denial != ESRCH)
			give_up(context, jvm);
		return jvm->denial;
	}
	*frame = (struct op_frame){ OP_FRAME_METHOD, method->id, 0 };
	for (int i = 0; i < OP_BYTECODE_GUESSES; i++) {
		uint64_t index = found->bytecodes[i] - method->mark.bytecodes;

		if (index < method->mark.bytecode_size) {
			frame->offset = index - (index && is_entering_monitor(jvm, found));
			break;
		}
	}
	return true;
}
