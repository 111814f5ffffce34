#include "libop/base/text.h"

#include <ctype.h>

enum { REPLACEMENT = 0xfffd, HIGH_SURROGATE = 0xd800, LOW_SURROGATE = 0xdc00 };

void op_split_list(const char *list, op_strings *items)
{
	op_auto(op_buffer) struct op_buffer item = { 0 };

	for (const char *at = list;; at++) {
		if (*at && *at != ',') {
			at += at[0] == '\\' && at[1] == ',';
			op_buffer_add(&item, at, 1);
			continue;
		}
		if (item.size)
			op_vector_push(items, op_strdup(op_buffer_as_text(&item)));
		op_buffer_clear(&item);
		if (!*at)
			return;
	}
}

// Reads one character, surrogates included. A bad sequence costs one byte.
static uint32_t decode(const uint8_t **text)
{
	static const uint32_t smallest[] = { 0, 0x80, 0x800, 0x10000 };
	const uint8_t *at = (*text)++;

	if (*at < 0x80)
		return *at;
	if (*at < 0xc0 || *at > 0xf4)
		return REPLACEMENT;
	int extra = 1 + (*at >= 0xe0) + (*at >= 0xf0);
	uint32_t character = *at & (0x3f >> extra);
	for (int i = 1; i <= extra; i++) {
		if ((at[i] & 0xc0) != 0x80)
			return REPLACEMENT;
		character = character << 6 | (at[i] & 0x3f);
	}
	*text += extra;
	return character < smallest[extra] || character > 0x10ffff ? REPLACEMENT : character;
}

static void encode(struct op_buffer *out, uint32_t character)
{
	static const uint8_t lead[] = { 0, 0xc0, 0xe0, 0xf0 };
	int extra = (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);

	op_buffer_fixed(out, lead[extra] | character >> 6 * extra, 1);
	while (extra--)
		op_buffer_fixed(out, 0x80 | (character >> 6 * extra & 0x3f), 1);
}

static bool is_printable(uint32_t character)
{
	bool control = character < 0x20 || (character >= 0x7f && character < 0xa0);
	bool surrogate = (character & ~0x7ffU) == HIGH_SURROGATE;

	// XML cannot hold U+FFFE and U+FFFF.
	return !control && !surrogate && (character | 1) != 0xffff;
}

void op_append_printable(struct op_buffer *out, const char *text)
{
	for (const uint8_t *at = (const uint8_t *)text; *at;) {
		size_t plain = 0;

		while (at[plain] >= 0x20 && at[plain] < 0x7f)
			plain++;
		op_buffer_add(out, at, plain);
		at += plain;
		if (!*at)
			return;
		uint32_t character = decode(&at);
		if ((character & ~0x3ffU) == HIGH_SURROGATE && *at) {
			const uint8_t *next = at;
			uint32_t low = decode(&next);

			if ((low & ~0x3ffU) == LOW_SURROGATE) {
				character = 0x10000 + ((character & 0x3ff) << 10 | (low & 0x3ff));
				at = next;
			}
		}
		encode(out, is_printable(character) ? character : REPLACEMENT);
	}
}

void op_append_command(struct op_buffer *out, const char *const *words)
{
	for (const char *const *word = words; *word; word++) {
		if (word != words)
			op_buffer_text(out, " ");
		if (**word && !strpbrk(*word, " \t\n'\"\\$`;&|<>()*?[]#~!")) {
			op_buffer_text(out, *word);
			continue;
		}
		op_buffer_text(out, "'");
		for (const char *at = *word; *at; at++)
			op_buffer_add(out, *at == '\'' ? "'\\''" : at, *at == '\'' ? 4 : 1);
		op_buffer_text(out, "'");
	}
}

static int fold(char letter)
{
	return letter == '_' ? '-' : tolower((unsigned char)letter);
}

size_t op_edit_distance(const char *a, const char *b)
{
	enum { COMPARED_LENGTH = 64 };
	size_t length = strnlen(b, COMPARED_LENGTH);
	size_t row[COMPARED_LENGTH + 1] = { 0 };

	for (size_t j = 0; j <= length; j++)
		row[j] = j;
	for (; *a; a++) {
		size_t diagonal = row[0]++;

		for (size_t j = 1; j <= length; j++) {
			size_t replaced = diagonal + (fold(*a) != fold(b[j - 1]));
			size_t inserted = OP_MIN(row[j], row[j - 1]) + 1;

			diagonal = row[j];
			row[j] = OP_MIN(replaced, inserted);
		}
	}
	return row[length];
}
