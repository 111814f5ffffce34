#include "pp/model/late_names.h"

#include "libop/image/debug_files.h"
#include "libop/image/dwarf.h"
#include "libop/image/locate.h"
#include "libop/image/relocatable.h"
#include "libop/image/sections.h"
#include "libop/image/symbols.h"

enum { OPEN_LIMIT = 96 }; // images, of up to three descriptors each

struct source {
	bool useless; // nothing was found that the recording could have lacked
	bool dwarf_tried;
	uint64_t last_use;
	struct op_elf *elf;
	uint64_t shift;
	struct op_symbols *symbols;
	struct op_dwarf *dwarf;
	struct op_map module_shifts; // from a function's name and address to its shift plus 1
};

struct op_late_names {
	struct op_map by_image; // to a struct source
	OP_VECTOR(struct source *) open;
	uint64_t uses;
};

struct op_late_names *op_late_names_new(void)
{
	return op_new(struct op_late_names);
}

static void close_source(struct source *source)
{
	op_map_cleanup(&source->module_shifts);
	op_dwarf_free(source->dwarf);
	op_symbols_free(source->symbols);
	op_elf_free(source->elf);
	*source = (struct source){ 0 };
}

void op_late_names_free(struct op_late_names *names)
{
	if (!names)
		return;
	op_vector_each(source, &names->open)
		close_source(*source);
	op_map_each(slot, &names->by_image)
		free(op_map_get_pointer(&names->by_image, slot->key));
	op_map_cleanup(&names->by_image);
	op_vector_cleanup(&names->open);
	free(names);
}

static void keep_open(struct op_late_names *names, struct source *source)
{
	if (names->open.count < OPEN_LIMIT) {
		op_vector_push(&names->open, source);
		return;
	}
	struct source **oldest = names->open.items;
	op_vector_each(other, &names->open)
		if ((*other)->last_use < (*oldest)->last_use)
			oldest = other;
	close_source(*oldest);
	*oldest = source;
}

static bool is_stripped(const struct op_elf *elf)
{
	GElf_Shdr section;

	return !op_elf_companion(elf, OP_ELF_SPLIT_DEBUG) && !op_elf_has_dwarf(elf) &&
	       !op_section_named(elf, ".symtab", &section);
}

// Then even a stripped binary knows more than the slice.
static bool is_unnamed(const struct op_slice *slice, const struct op_stored_image *image)
{
	return slice->deferred && !image->named;
}

static void open_source(struct op_slice *slice, const struct op_image_info *image, bool unnamed,
			struct source *source)
{
	struct op_image_search search = { slice->options->root, slice->options->image_path };
	// A binary that is gone is no news: the slice has the names that it had.
	op_auto(op_error) struct op_error *gone =
		op_locate_image(image, &search, &source->elf, &source->shift);

	if (gone && image->kind != OP_IMAGE_VDSO &&
	    (image->kind == OP_IMAGE_FILE || op_image_is_module(image)))
		source->elf = op_locate_debug_only(image, &search);
	if (source->elf && (unnamed || !is_stripped(source->elf))) {
		keep_open(slice->late_names, source);
		return;
	}
	if (unnamed)
		op_profile_warn(slice->profile,
				op_error_remedy(op_take(&gone),
						"its names were never stored, which "
						"opjitconv does while it exists"));
	close_source(source);
	source->useless = true;
}

// It holds across profiles. The same kernel lies elsewhere after each boot.
static uint64_t key_of(const struct op_image_info *image)
{
	const uint64_t facts[] = { op_hash(image->path, strlen(image->path)),
				   op_hash(image->build_id.data, image->build_id.size),
				   image->kind,
				   image->device,
				   image->inode,
				   image->size,
				   image->modified,
				   image->start };

	return op_hash(facts, sizeof(facts));
}

static struct source *source_of(struct op_slice *slice, const struct op_stored_image *image)
{
	struct op_late_names *names = slice->late_names;
	bool unnamed = is_unnamed(slice, image);
	uint64_t key = key_of(&image->info) + unnamed;
	struct source *source = op_map_get_pointer(&names->by_image, key);

	if (image->info.kind == OP_IMAGE_ANONYMOUS || image->info.kind == OP_IMAGE_SYNTHETIC)
		return NULL;
	if (!source) {
		source = op_new(struct source);
		op_map_put_pointer(&names->by_image, key, source);
	}
	if (!source->elf && !source->useless)
		open_source(slice, &image->info, unnamed, source);
	source->last_use = ++names->uses;
	return source->elf ? source : NULL;
}

const char *op_late_module_file(struct op_slice *slice, const struct op_stored_image *image)
{
	const op_strings *directories = slice->options->image_path;

	if (!op_image_is_module(&image->info) || !directories || !directories->count)
		return NULL;
	const struct source *source = source_of(slice, image);
	return source && op_elf_has_code(source->elf) ? op_elf_name(source->elf) : NULL;
}

static struct op_dwarf *dwarf_of(struct op_slice *slice, struct source *source)
{
	if (!source->dwarf_tried && slice->options->detail & OP_LOAD_LINES)
		op_profile_warn(slice->profile,
				op_error_remedy(op_dwarf_open(source->elf, OP_DWARF_REPORTING_LIMIT,
							      &source->dwarf),
						"it is shown without lines or inlined calls"));
	source->dwarf_tried = true;
	return source->dwarf;
}

static bool address_in_module(struct source *source, const struct op_symbol_info *function,
			      uint64_t offset, uint64_t *address)
{
	uint64_t key = op_hash(function->name, strlen(function->name)) + function->offset;
	uint64_t shift = op_map_get(&source->module_shifts, key) - 1;

	if (shift == UINT64_MAX) {
		if (!op_module_shift(source->elf, function->name, function->offset, &shift))
			return false;
		op_map_put(&source->module_shifts, key, shift + 1);
	}
	*address = offset - shift;
	return true;
}

static bool address_in_source(struct source *source, struct op_stored_image *image, uint64_t offset,
			      const struct op_symbol_info *known, uint64_t *address)
{
	if (image->info.kind == OP_IMAGE_KERNEL) {
		bool module = op_image_is_module(&image->info);

		if (module && known)
			return address_in_module(source, known, offset, address);
		*address = offset - (module ? image->info.start : source->shift);
		return true;
	}
	// A debug file's own segments do not tell where the code was in the binary.
	if (!image->segments.count && op_elf_has_code(source->elf)) {
		size_t count;
		const struct op_elf_segment *all = op_elf_segments(source->elf, &count);

		for (size_t i = 0; i < count; i++)
			op_vector_push(&image->segments,
				       (struct op_segment_info){ image->info.id, all[i].offset,
								 all[i].size, all[i].address });
	}
	return op_stored_address(image, offset, address);
}

bool op_late_symbol(struct op_slice *slice, struct op_stored_image *image, uint64_t offset,
		    const struct op_symbol_info *known, struct op_symbol_info *symbol)
{
	struct source *source = source_of(slice, image);
	struct op_symbol found;
	uint64_t address;

	if (!source || !address_in_source(source, image, offset, known, &address))
		return false;
	if (!source->symbols)
		source->symbols = op_symbols_load(source->elf);
	if (!op_symbols_find(source->symbols, address, &found) ||
	    (!*found.name && !is_unnamed(slice, image)))
		return false;
	*symbol = (struct op_symbol_info){ .offset = offset - (address - found.address),
					   .size = found.size,
					   .name = found.name,
					   .file = "" };
	if (dwarf_of(slice, source))
		op_dwarf_first_line(source->dwarf, found.address, &symbol->file, &symbol->line);
	return true;
}

bool op_late_place(struct op_slice *slice, struct op_stored_image *image, uint64_t offset,
		   const struct op_symbol_info *known, struct op_place_info *place)
{
	struct source *source = source_of(slice, image);
	uint64_t address;

	return source && dwarf_of(slice, source) &&
	       address_in_source(source, image, offset, known, &address) &&
	       op_dwarf_place(source->dwarf, address, place);
}
