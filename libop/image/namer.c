#include "libop/image/namer.h"

#include <errno.h>

#include "libop/base/map.h"
#include "libop/image/dwarf.h"
#include "libop/image/symbols.h"

struct image {
	uint32_t id;
	struct op_kernel *kernel; // or else `elf`
	struct op_elf *elf; // NULL once it has been overwritten
	bool is_vmlinux; // so its offsets are addresses, plus `shift`
	uint64_t shift;

	bool used; // since the caches were last dropped
	bool skip_dwarf; // it is absent, is not wanted, or could not be read
	struct op_symbols *symbols;
	struct op_dwarf *dwarf;
	uint64_t last_batch;

	bool segments_written;
	struct op_map symbols_written; // from an offset to a hash of the name
};

struct op_namer {
	struct op_map images;
	uint64_t dwarf_limit;
	uint64_t batches;
};

struct op_namer *op_namer_new(void)
{
	return op_new(struct op_namer);
}

void op_namer_limit_dwarf(struct op_namer *namer, uint64_t size)
{
	namer->dwarf_limit = size;
}

static struct image *image_in(const struct op_map_slot *slot)
{
	return (struct image *)(uintptr_t)slot->value;
}

static void unload(struct image *image)
{
	op_symbols_free(op_take(&image->symbols));
	op_dwarf_free(op_take(&image->dwarf));
}

static void free_image(struct image *image)
{
	unload(image);
	op_elf_free(image->elf);
	op_map_cleanup(&image->symbols_written);
	free(image);
}

void op_namer_free(struct op_namer *namer)
{
	if (!namer)
		return;
	op_map_each(slot, &namer->images)
		free_image(image_in(slot));
	op_map_cleanup(&namer->images);
	free(namer);
}

void op_namer_forget(struct op_namer *namer, uint32_t image)
{
	struct image *found = op_map_get_pointer(&namer->images, image);

	if (found) {
		free_image(found);
		op_map_put(&namer->images, image, 0);
	}
}

static void add(struct op_namer *namer, const struct image *image)
{
	op_namer_forget(namer, image->id);
	op_map_put_pointer(&namer->images, image->id, op_memdup(image, sizeof(*image)));
}

void op_namer_add_elf(struct op_namer *namer, uint32_t image, struct op_elf *elf)
{
	add(namer, &(struct image){ .id = image, .elf = elf });
}

void op_namer_add_symbols(struct op_namer *namer, uint32_t image, struct op_elf *elf)
{
	add(namer, &(struct image){ .id = image, .elf = elf, .skip_dwarf = true });
}

void op_namer_add_kernel(struct op_namer *namer, uint32_t image, struct op_kernel *kernel)
{
	add(namer, &(struct image){ .id = image, .kernel = kernel });
}

void op_namer_add_vmlinux(struct op_namer *namer, uint32_t image, struct op_elf *elf,
			  uint64_t shift)
{
	add(namer, &(struct image){ .id = image, .elf = elf, .is_vmlinux = true, .shift = shift });
}

void op_namer_drop_caches(struct op_namer *namer)
{
	struct op_kernel *idle_kernel = NULL;
	bool kernel_used = false;

	op_map_each(slot, &namer->images) {
		struct image *image = image_in(slot);

		if (!image->used)
			unload(image);
		if (image->kernel) {
			idle_kernel = image->kernel;
			kernel_used |= image->used;
		}
		image->used = false;
	}
	if (idle_kernel && !kernel_used)
		op_kernel_drop_caches(idle_kernel);
}

void op_namer_restart(struct op_namer *namer)
{
	op_map_each(slot, &namer->images) {
		image_in(slot)->segments_written = false;
		op_map_cleanup(&image_in(slot)->symbols_written);
	}
}

// The name counts too, because one BPF program can take another's address.
static bool is_new(struct image *image, const struct op_symbol_info *symbol)
{
	uint64_t hash = op_hash(symbol->name, strlen(symbol->name)) | 1;

	if (op_map_get(&image->symbols_written, symbol->offset) == hash)
		return false;
	op_map_put(&image->symbols_written, symbol->offset, hash);
	return true;
}

static void name_in_kernel(struct image *image, uint64_t address, struct op_buffer *records)
{
	struct op_kernel_symbol found;

	if (!op_kernel_find(image->kernel, address, &found))
		return;
	struct op_symbol_info symbol = { .image = image->id,
					 .offset = found.address,
					 .size = found.size,
					 .name = found.name,
					 .file = "" };
	if (is_new(image, &symbol))
		op_symbol_info_put(records, &symbol);
}

static uint64_t segment_offset(const struct image *image, const struct op_elf_segment *segment)
{
	return image->is_vmlinux ? segment->address + image->shift : segment->offset;
}

static void put_segments(const struct image *image, struct op_buffer *records)
{
	size_t count;
	const struct op_elf_segment *segments = op_elf_segments(image->elf, &count);

	for (size_t i = 0; i < count; i++) {
		struct op_segment_info segment = { image->id, segment_offset(image, &segments[i]),
						   segments[i].size, segments[i].address };

		if (segment.size <= UINT64_MAX - segment.offset)
			op_segment_info_put(records, &segment);
	}
}

static void put_symbol(struct image *image, const struct op_elf_segment *segment,
		       const struct op_symbol *found, struct op_buffer *records)
{
	// Past its segment, a symbol's offsets would be those of other code.
	uint64_t start = OP_MAX(found->address, segment->address);
	uint64_t end = OP_MIN(found->address + found->size, segment->address + segment->size);
	struct op_symbol_info symbol = {
		.image = image->id,
		.offset = segment_offset(image, segment) + (start - segment->address),
		.size = end - start,
		.name = found->name,
		.file = "",
	};

	if (!is_new(image, &symbol))
		return;
	if (image->dwarf)
		op_dwarf_first_line(image->dwarf, start, &symbol.file, &symbol.line);
	op_symbol_info_put(records, &symbol);
}

static void name_in_elf(struct image *image, uint64_t offset, struct op_buffer *records)
{
	uint64_t address = offset - image->shift;
	struct op_place_info place;
	struct op_symbol symbol;

	if (!image->is_vmlinux && !op_elf_offset_to_address(image->elf, offset, &address))
		return;
	const struct op_elf_segment *segment = op_elf_segment_at(image->elf, address);
	if (segment && op_symbols_find(image->symbols, address, &symbol))
		put_symbol(image, segment, &symbol, records);
	if (image->dwarf && op_dwarf_place(image->dwarf, address, &place)) {
		place.image = image->id;
		place.offset = offset;
		op_place_info_put(records, &place);
	}
}

// Drops the DWARF that was used longest ago, until the rest fits.
static void make_room(struct op_namer *namer, const struct image *newest)
{
	for (;;) {
		struct image *oldest = NULL;
		uint64_t held = 0;

		op_map_each(slot, &namer->images) {
			struct image *image = image_in(slot);

			if (!image->dwarf || image->is_vmlinux)
				continue;
			held += op_dwarf_size(image->dwarf);
			if (image != newest && (!oldest || image->last_batch < oldest->last_batch))
				oldest = image;
		}
		if (held <= namer->dwarf_limit || !oldest)
			return;
		op_dwarf_free(op_take(&oldest->dwarf));
	}
}

static struct op_error *load(struct op_namer *namer, struct image *image)
{
	bool limited = namer->dwarf_limit && !image->is_vmlinux;
	uint64_t limit = image->is_vmlinux ? OP_DWARF_REPORTING_LIMIT : OP_DWARF_RECORDING_LIMIT;

	image->last_batch = ++namer->batches;
	if (!image->symbols)
		image->symbols = op_symbols_load(image->elf);
	if (image->dwarf || image->skip_dwarf)
		return NULL;
	struct op_error *error =
		op_dwarf_open(image->elf, limited ? namer->dwarf_limit : limit, &image->dwarf);
	image->skip_dwarf = !image->dwarf;
	if (limited && image->dwarf)
		make_room(namer, image);
	if (limited && error && error->code == EFBIG)
		op_error_free(op_take(&error));
	return op_error_remedy(error, "its functions are named, without lines or inlined calls");
}

// NOLINTNEXTLINE(misc-no-recursion): once, without a debug file that was overwritten
static struct op_error *name_batch(struct op_namer *namer, struct image *image,
				   const uint64_t *offsets, size_t count, struct op_buffer *records)
{
	op_auto(op_error) struct op_error *warning = load(namer, image);
	size_t size_before = records->size;

	if (!image->segments_written)
		put_segments(image, records);
	image->segments_written = true;
	for (size_t i = 0; i < count; i++)
		name_in_elf(image, offsets[i], records);
	// Checked last, since any of those reads may have met the new contents.
	const struct op_elf *debug = op_elf_companion(image->elf, OP_ELF_SPLIT_DEBUG);
	if (!op_elf_changed(image->elf) && !(debug && op_elf_changed(debug)))
		return op_take(&warning);
	records->size = size_before;
	unload(image);
	if (!op_elf_changed(image->elf)) {
		op_elf_attach(image->elf, OP_ELF_SPLIT_DEBUG, NULL);
		op_map_cleanup(&image->symbols_written);
		image->segments_written = false;
		return name_batch(namer, image, offsets, count, records);
	}
	op_auto(op_elf) struct op_elf *elf = op_take(&image->elf);
	return op_error_new("%s was overwritten while it was profiled, so some of its samples have "
			    "no names; replace a running binary by renaming a new file over it",
			    op_elf_name(elf));
}

struct op_error *op_namer_name(struct op_namer *namer, uint32_t image, const uint64_t *offsets,
			       size_t count, struct op_buffer *records)
{
	struct image *found = op_map_get_pointer(&namer->images, image);

	if (!found || !count)
		return NULL;
	found->used = true;
	if (found->elf)
		return name_batch(namer, found, offsets, count, records);
	for (size_t i = 0; found->kernel && i < count; i++)
		name_in_kernel(found, offsets[i], records);
	return NULL;
}
