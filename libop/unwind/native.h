// The rules for an ELF image's code: from Go's table, else .eh_frame, else .debug_frame, else its
// instructions, else frame pointers. Each address is worked out once.
#pragma once

#include "libop/image/elf.h"
#include "libop/unwind/rule.h"

struct op_native_rules;

// Borrows the image. Reads nothing until a rule is wanted.
struct op_native_rules *op_native_rules_new(const struct op_cpu *cpu, const struct op_elf *elf);
void op_native_rules_free(struct op_native_rules *rules);

// The rule at a file offset, which for a caller is that of its return address less one.
// A rule's `dwarf` lasts as long as `rules`.
struct op_rule op_native_rule(struct op_native_rules *rules, uint64_t offset, bool is_caller);
// For code whose table finds the caller by the frame pointer: the distance from the stack pointer
// to the caller's, as its prologue gives it. What that leads to must be checked.
bool op_native_frame_size(struct op_native_rules *rules, uint64_t offset, int32_t *size);
// Whether the code before the file offset may be a call.
bool op_native_follows_call(const struct op_native_rules *rules, uint64_t offset);
// The rule for a row of a table. One of OP_RULE_DWARF borrows the row.
struct op_rule op_rule_of_frame(const struct op_cpu *cpu, struct Dwarf_Frame_s *frame);
