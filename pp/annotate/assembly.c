#include "pp/annotate/assembly.h"

#include "libop/base/text.h"

struct gatherer {
	struct op_assembly *assembly;
	struct op_annotation *annotation;
	struct op_code_store *store;
	const struct op_hot_symbol *hot;
	const struct op_assembly_options *options;
	const struct op_profile_symbol *symbol;
	struct op_disassembler *disassembler;
	struct op_machine_code code;
	struct op_buffer text;
	size_t next_call;
};

static void gatherer_cleanup(struct gatherer *self)
{
	op_disassembler_cleanup(&self->disassembler);
	op_buffer_cleanup(&self->code.bytes);
	op_buffer_cleanup(&self->text);
}

void op_assembly_cleanup(struct op_assembly *assembly)
{
	op_vector_cleanup(&assembly->instructions);
	op_intern_cleanup(&assembly->positions);
	op_intern_cleanup(&assembly->strings);
	*assembly = (struct op_assembly){ 0 };
}

static uint32_t position_at(struct gatherer *self, uint64_t address)
{
	struct op_assembly *assembly = self->assembly;
	const char *own_name =
		self->annotation->profile->functions.items[self->symbol->function].name;
	struct op_place_info place;
	uint32_t id = 0;

	if ((self->symbol->origin != OP_ORIGIN_JIT && !self->options->native_positions) ||
	    !op_code_store_place(self->store, address, &place))
		return 0;
	for (uint32_t i = place.depth; i--;) {
		const struct op_source_position *from = &place.positions[i];
		struct op_code_position position = {
			op_intern_string(&assembly->strings, id ? from->function : own_name),
			op_intern_string(&assembly->strings, from->file), from->line, id
		};

		id = op_intern_add(&assembly->positions, &position, sizeof(position));
	}
	return id;
}

static bool is_call(const char *text)
{
	return op_after_prefix(text, "call") || op_after_prefix(text, "bl\t") ||
	       op_after_prefix(text, "blr");
}

// A JIT's calls are logged before they are linked, so only the stacks know where they led.
static void add_callees(struct gatherer *self, struct op_instruction *instruction)
{
	const struct op_tree_site *calls = self->hot->calls.items;
	uint64_t start = instruction->address - self->code.address;
	size_t count = self->hot->calls.count;

	while (self->next_call < count && calls[self->next_call].offset < start)
		self->next_call++;
	if (!is_call(instruction->text))
		return;
	for (; self->next_call < count &&
	       calls[self->next_call].offset < start + instruction->bytes.size;
	     self->next_call++) {
		if (!instruction->callee_count++)
			instruction->callees = &calls[self->next_call];
	}
}

static struct op_instruction *add(struct gatherer *self, uint64_t offset,
				  const struct op_hot_spot *spot, const char *text)
{
	struct op_assembly *assembly = self->assembly;
	struct op_instruction instruction = {
		.address = self->code.address + offset,
		.text = op_intern_string(&assembly->strings, text),
		.weights = spot ? op_sums_row(&self->annotation->locations, spot->location) : NULL,
		.position = position_at(self, self->code.address + offset),
	};

	op_vector_push(&assembly->instructions, instruction);
	return &op_vector_last(&assembly->instructions);
}

// Adds the instruction at `offset`, which must end by `limit`, and gives its size.
static size_t decode(struct gatherer *self, size_t offset, size_t limit,
		     const struct op_hot_spot *spot)
{
	struct op_intern *strings = &self->assembly->strings;
	struct op_bytes bytes = { self->code.bytes.data + offset, limit - offset };
	size_t size = op_disassemble(self->disassembler, bytes, self->code.address + offset,
				     self->code.namer, &self->text);
	struct op_instruction *instruction =
		add(self, offset, spot, op_buffer_as_text(&self->text));

	instruction->bytes =
		(struct op_bytes){ op_intern_get(strings, op_intern_add(strings, bytes.data, size)),
				   size };
	add_callees(self, instruction);
	return size;
}

// Call this once the first code has been read.
static struct op_error *begin(struct gatherer *self)
{
	struct op_assembly *assembly = self->assembly;

	OP_TRY(op_disassembler_new(self->code.machine, self->options->syntax,
				   self->options->demangle, &self->disassembler));
	assembly->address = self->code.address;
	assembly->section = op_intern_string(&assembly->strings, self->code.section);
	assembly->format = op_disassembler_format(self->disassembler);
	assembly->address_digits = op_disassembler_address_digits(self->disassembler);
	assembly->compile_id = self->code.compile_id;
	return NULL;
}

// A sampled address starts an instruction, so decoding begins afresh at each one. That brings it
// back in step after data in the code.
static struct op_error *gather_whole(struct gatherer *self)
{
	const struct op_hot_spot *next = self->hot->spots.items;
	const struct op_hot_spot *end = next + self->hot->spots.count;

	OP_TRY(op_code_store_read(self->store, self->symbol, &self->code));
	OP_TRY(begin(self));

	size_t size = self->code.bytes.size;

	for (size_t offset = 0; offset < size;) {
		const struct op_hot_spot *spot =
			next < end && next->offset <= offset ? next++ : NULL;
		size_t limit =
			next < end && next->offset > offset ? OP_MIN(next->offset, size) : size;

		offset += decode(self, offset, limit, spot);
	}
	for (; next < end; next++)
		add(self, next->offset, next, "(code not recorded)");
	self->assembly->lacks_bytes = !size;
	return NULL;
}

// Where a function's bounds are unknown, only the sampled instructions are certain.
static struct op_error *gather_spots(struct gatherer *self)
{
	op_vector_each(spot, &self->hot->spots) {
		OP_TRY(op_code_store_read_at(
			self->store, &self->annotation->profile->locations.items[spot->location],
			&self->code));
		if (!self->disassembler)
			OP_TRY(begin(self));
		if (self->code.bytes.size)
			decode(self, 0, self->code.bytes.size, spot);
	}
	return NULL;
}

struct op_error *op_assembly_gather(struct op_assembly *assembly, struct op_annotation *annotation,
				    struct op_code_store *store, const struct op_hot_symbol *hot,
				    const struct op_assembly_options *options)
{
	op_auto(gatherer) struct gatherer self = {
		.assembly = assembly,
		.annotation = annotation,
		.store = store,
		.hot = hot,
		.options = options,
		.symbol = &annotation->profile->symbols.items[hot->symbol],
	};

	op_assembly_cleanup(assembly);
	OP_TRY(self.symbol->size ? gather_whole(&self) : gather_spots(&self));
	assembly->end = self.code.address + self.code.bytes.size;
	return NULL;
}
