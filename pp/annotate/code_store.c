#include "pp/annotate/code_store.h"

#include <inttypes.h>

#include "libop/base/text.h"
#include "libop/image/kernel.h"
#include "pp/annotate/data_symbols.h"
#include "pp/jitconv/convert.h"

enum { LONGEST_INSTRUCTION = 16 };

struct op_code_store {
	const struct op_profile *profile;
	const struct op_profile_image *image;
	void (*warn)(struct op_error *warning);

	struct op_elf *elf;
	uint64_t kernel_shift;
	struct op_symbols *functions;
	op_data_symbols variables;

	// A long recording has more slices than we may have open files, so only one is kept.
	struct op_jo *object;
	uint32_t slice;
	const struct op_jo_entry *entry; // the one last read
};

static struct op_error *open_binary(struct op_code_store *store)
{
	const struct op_image_info *info = &store->image->info;

	if (info->kind == OP_IMAGE_FILE || info->kind == OP_IMAGE_VDSO)
		return op_elf_open_recorded(info, NULL, &store->elf);
	if (info->kind != OP_IMAGE_KERNEL)
		return op_error_new("its code was not recorded");
	if (op_equal(info->path, "/proc/kallsyms") || access(info->path, F_OK))
		return op_error_new("the core kernel's code needs a recording made with --vmlinux");
	return op_vmlinux_open(info->path, info, &store->elf, &store->kernel_shift);
}

struct op_error *op_code_store_open(const struct op_profile *profile, uint32_t image,
				    void (*warn)(struct op_error *warning),
				    struct op_code_store **store)
{
	op_auto(op_code_store) struct op_code_store *opened = op_new(struct op_code_store);

	opened->profile = profile;
	opened->image = &profile->images.items[image];
	opened->warn = warn;
	if (!opened->image->process) {
		OP_TRY(open_binary(opened));
		opened->functions = op_symbols_load(opened->elf);
		op_data_symbols_load(&opened->variables, opened->elf);
	}
	*store = op_take(&opened);
	return NULL;
}

void op_code_store_free(struct op_code_store *store)
{
	op_jo_cleanup(&store->object);
	op_vector_cleanup(&store->variables);
	op_symbols_cleanup(&store->functions);
	op_elf_cleanup(&store->elf);
	free(store);
}

static const char *name_in_binary(void *context, uint64_t address, uint64_t *start)
{
	struct op_code_store *store = context;
	struct op_symbol function;
	const struct op_symbol *symbol = op_symbols_find(store->functions, address, &function) ?
						 &function :
						 op_data_symbols_find(&store->variables, address);

	if (!symbol)
		return NULL;
	*start = symbol->address;
	return symbol->name;
}

// Other methods go unnamed: code that was never sampled may have taken their place.
static const char *name_in_object(void *context, uint64_t address, uint64_t *start)
{
	struct op_code_store *store = context;
	const struct op_jo_entry *entry = store->entry;

	if (address - entry->address >= entry->size) {
		entry = op_jo_find_address(store->object, address, entry->time);
		if (!entry || (entry->kind != OP_CODE_STUB && entry->kind != OP_CODE_INTERPRETER))
			return NULL;
	}
	*start = entry->address;
	return op_jo_name(store->object, entry);
}

static struct op_error *read_binary(struct op_code_store *store, uint64_t offset, size_t size,
				    struct op_machine_code *code)
{
	op_buffer_clear(&code->bytes);
	code->address = offset - store->kernel_shift;
	if (store->image->info.kind != OP_IMAGE_KERNEL &&
	    !op_elf_offset_to_address(store->elf, offset, &code->address))
		return op_error_new("offset 0x%" PRIx64 " is in none of its segments", offset);

	uint8_t *room = op_buffer_room(&code->bytes, size);

	if (!room)
		op_out_of_memory();
	code->bytes.size = op_elf_read(store->elf, code->address, room, size);
	if (op_elf_changed(store->elf))
		return op_error_new("it changed while it was being read");
	code->machine = op_elf_machine(store->elf);
	code->section = op_elf_section_name(store->elf, code->address) ?: ".text";
	code->namer = (struct op_target_namer){ name_in_binary, store };
	return NULL;
}

static struct op_error *open_object(struct op_code_store *store, uint32_t slice)
{
	const struct op_profile *profile = store->profile;
	struct op_error *warning = NULL;

	op_jo_free(op_take(&store->object));
	store->slice = slice;

	struct op_error *error = op_jo_open_process(
		profile->slices.items[slice].path,
		&profile->processes.items[store->image->process].info.id, &store->object, &warning);

	if (warning)
		store->warn(warning);
	return error;
}

static struct op_error *read_generated(struct op_code_store *store,
				       const struct op_profile_symbol *symbol,
				       struct op_machine_code *code)
{
	if (!store->object || store->slice != symbol->slice)
		OP_TRY(open_object(store, symbol->slice));
	store->entry = op_jo_find_id(store->object, symbol->code);
	if (!store->entry || store->entry->address != symbol->address)
		return op_error_new("some of its code is missing from the recording");
	op_buffer_clear(&code->bytes);
	code->address = store->entry->address;
	code->machine = op_jo_machine(store->object);
	code->section = ".text";
	code->namer = (struct op_target_namer){ name_in_object, store };
	return store->entry->has_bytes ?
		       op_jo_read_code(store->object, store->entry, &code->bytes) :
		       NULL;
}

struct op_error *op_code_store_read(struct op_code_store *store,
				    const struct op_profile_symbol *symbol,
				    struct op_machine_code *code)
{
	if (!store->elf)
		return read_generated(store, symbol, code);
	return read_binary(store, symbol->offset, OP_MIN(symbol->size, OP_CODE_SIZE_LIMIT), code);
}

struct op_error *op_code_store_read_at(struct op_code_store *store,
				       const struct op_profile_location *location,
				       struct op_machine_code *code)
{
	if (!store->elf)
		return op_error_new("some of its code is missing from the recording");
	return read_binary(store, location->offset, LONGEST_INSTRUCTION, code);
}
