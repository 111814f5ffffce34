#include "pp/annotate/code_store.h"

#include <inttypes.h>

#include "libop/base/file.h"
#include "libop/image/dwarf.h"
#include "libop/image/relocatable.h"
#include "libop/session/code_file.h"
#include "libop/session/layout.h"
#include "libop/session/scopes.h"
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
	bool dwarf_opened;
	struct op_dwarf *dwarf;

	// A long recording has more slices than we may have open files, so only one is kept.
	struct op_jo *object;
	uint32_t slice;
	const struct op_jo_entry *entry; // the one last read
	struct op_code_file code_file;
	op_method_list methods; // of the entry
	struct op_cursor scopes; // what is left of the entry's
	struct op_scope_range range;
};

static struct op_error *open_binary(struct op_code_store *store,
				    const struct op_image_search *search)
{
	const struct op_image_info *info = &store->image->info;

	if (info->kind == OP_IMAGE_ANONYMOUS || info->kind == OP_IMAGE_SYNTHETIC)
		return op_error_new("its code was not recorded");
	return op_locate_image(info, search, &store->elf, &store->kernel_shift);
}

struct op_error *op_code_store_open(const struct op_annotation *annotation, uint32_t image,
				    struct op_code_store **store)
{
	const struct op_profile *profile = annotation->profile;
	op_auto(op_code_store) struct op_code_store *opened = op_new(struct op_code_store);

	opened->profile = profile;
	opened->image = &profile->images.items[image];
	opened->warn = annotation->warn;
	if (!opened->image->process) {
		OP_TRY(open_binary(opened, &annotation->search));
		opened->functions = op_symbols_load(opened->elf);
		op_data_symbols_load(&opened->variables, opened->elf);
	}
	*store = op_take(&opened);
	return NULL;
}

void op_code_store_free(struct op_code_store *store)
{
	op_jo_cleanup(&store->object);
	op_code_file_cleanup(&store->code_file);
	op_vector_cleanup(&store->methods);
	op_dwarf_cleanup(&store->dwarf);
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
	OP_TRY(error);

	op_auto_free char *name = op_process_file_name(
		&profile->processes.items[store->image->process].info.id, OP_CODE_SUFFIX);
	op_auto_free char *path = op_format("%s/%s", profile->slices.items[slice].path, name);

	op_code_file_cleanup(&store->code_file);
	store->code_file = (struct op_code_file){ 0 };
	warning = op_code_file_read(&store->code_file, AT_FDCWD, path);
	if (warning)
		store->warn(op_error_remedy(warning, "its code is shown without lines"));
	return NULL;
}

static void begin_scopes(struct op_code_store *store)
{
	const struct op_code *code = op_code_file_code(&store->code_file, store->entry->id);

	store->range = (struct op_scope_range){ 0 };
	store->scopes = op_cursor_over(NULL, 0);
	if (code) {
		store->scopes = op_cursor_over(code->scopes.data, code->scopes.size);
		op_code_file_methods_of(&store->code_file, code, &store->methods);
	}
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
	begin_scopes(store);
	code->address = store->entry->address;
	code->compile_id = store->entry->compile_id;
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

	const char *name = store->profile->functions.items[symbol->function].name;

	if (op_image_is_module(&store->image->info) &&
	    !op_module_shift(store->elf, name, symbol->offset, &store->kernel_shift))
		return op_error_new("its file has no one function named %s", name);
	return read_binary(store, symbol->offset, OP_MIN(symbol->size, OP_CODE_SIZE_LIMIT), code);
}

struct op_error *op_code_store_read_at(struct op_code_store *store,
				       const struct op_profile_location *location,
				       struct op_machine_code *code)
{
	if (!store->elf || op_image_is_module(&store->image->info))
		return op_error_new("some of its code is missing from the recording");
	return read_binary(store, location->offset, LONGEST_INSTRUCTION, code);
}

static bool place_generated(struct op_code_store *store, uint64_t offset,
			    struct op_place_info *place)
{
	struct op_scope_range *range = &store->range;

	while (range->end <= offset) {
		if (!op_scopes_next(&store->scopes, range))
			return false;
	}
	place->depth = range->depth;
	for (uint32_t i = 0; i < range->depth; i++) {
		struct op_scope scope = range->chain[range->depth - 1 - i];
		const struct op_method *method = scope.method < store->methods.count ?
							 store->methods.items[scope.method] :
							 NULL;

		place->positions[i] = (struct op_source_position){
			.function = method ? method->name : op_marker_name(OP_MARKER_UNKNOWN),
			.file = method ? method->file : "",
			.line = method ? op_method_line(method, scope.position) : 0,
		};
	}
	return place->depth;
}

bool op_code_store_place(struct op_code_store *store, uint64_t address, struct op_place_info *place)
{
	if (!store->elf)
		return place_generated(store, address - store->entry->address, place);
	if (!store->dwarf_opened) {
		struct op_error *error =
			op_dwarf_open(store->elf, OP_DWARF_REPORTING_LIMIT, &store->dwarf);

		store->dwarf_opened = true;
		if (error)
			store->warn(error);
	}
	return store->dwarf && op_dwarf_place(store->dwarf, address, place);
}
