#include "pp/import/perf_line.h"

#include "libop/base/text.h"
#include "pp/import/text_lines.h"

#define HEX_DIGITS OP_DIGITS "abcdef"
#define INLINED " (inlined)"

// Of perf's columns, each with the space before it.
enum { COMM_WIDTH = 16, TID_WIDTH = 6, PERIOD_WIDTH = 11, ADDRESS_WIDTH = 17 };
enum { NANOSECOND_PLACES = 9 };

struct word {
	char *text;
	size_t length;
	size_t width; // with the blanks before it
};

typedef OP_VECTOR(struct word) word_list;

static void split(char *line, word_list *words)
{
	while (*line) {
		size_t blanks = strspn(line, OP_BLANKS);
		size_t length = strcspn(line + blanks, OP_BLANKS);

		if (length)
			op_vector_push(words,
				       (struct word){ line + blanks, length, blanks + length });
		line += blanks + length;
	}
}

static char *end_of(const struct word *word)
{
	return word->text + word->length;
}

static bool is_made_of(const struct word *word, const char *characters)
{
	return strspn(word->text, characters) == word->length;
}

static bool is_address(const struct word *word)
{
	return is_made_of(word, HEX_DIGITS) && word->length < ADDRESS_WIDTH;
}

static bool ends_in_colon(const struct word *word)
{
	return word->length > 1 && end_of(word)[-1] == ':';
}

static bool is_time(const struct word *word)
{
	const char *point = memchr(word->text, '.', word->length);

	return ends_in_colon(word) && point && end_of(word) - point > 4 &&
	       op_is_decimal(word->text, word->length - 1);
}

static bool is_cpu(const struct word *word)
{
	return word->length >= 5 && word->text[0] == '[' && end_of(word)[-1] == ']' &&
	       strspn(word->text + 1, "-" OP_DIGITS) == word->length - 2;
}

static bool is_ids(const struct word *word)
{
	return is_made_of(word, "-/" OP_DIGITS) && strchr(OP_DIGITS, end_of(word)[-1]);
}

// With -F addr there are two addresses, and the sample's own comes last. The count if none.
static size_t find_frame(const word_list *words)
{
	for (size_t i = words->count; i--;)
		if (is_address(&words->items[i]) && words->items[i].width >= ADDRESS_WIDTH)
			return i;
	return words->count;
}

static size_t find_time(const word_list *words, size_t limit)
{
	size_t i = 0;

	while (i < limit && !is_time(&words->items[i]))
		i++;
	return i;
}

// On a line with no time. A word of a thread's name may end in a colon too.
static size_t find_event(const word_list *words, size_t limit)
{
	for (size_t i = 0; i < limit; i++) {
		const struct word *word = &words->items[i];

		if (ends_in_colon(word) &&
		    (i + 1 == limit || end_of(word) - words->items[0].text >= COMM_WIDTH ||
		     (i && is_ids(word - 1) && word[-1].width >= TID_WIDTH)))
			return i;
	}
	return limit;
}

static bool parse_whole(const char *text, uint64_t most, uint64_t *value)
{
	struct op_decimal number;
	size_t length = strspn(text, OP_DIGITS);

	if (!length || !op_parse_decimal(text, length, &number))
		return false;
	*value = number.digits;
	return number.digits <= most;
}

// Perf prints -1 for an id that it does not know, which gives 0.
static bool parse_id(const char *text, uint32_t *id)
{
	uint64_t value = 0;
	bool valid = op_after_prefix(text, "-1") || parse_whole(text, INT32_MAX, &value);

	*id = value;
	return valid;
}

static bool parse_time(const struct word *word, struct op_perf_header *header)
{
	struct op_decimal seconds;

	header->has_time = true;
	return op_parse_decimal(word->text, word->length - 1, &seconds) &&
	       seconds.places <= NANOSECOND_PLACES &&
	       !__builtin_mul_overflow(seconds.digits,
				       op_power_of_ten(NANOSECOND_PLACES - seconds.places),
				       &header->time);
}

static bool parse_period(const struct word *word, struct op_perf_header *header)
{
	header->has_period = true;
	return parse_whole(word->text, UINT64_MAX, &header->period);
}

// A short number with no padding is the end of a name such as "worker 1", unless the line has lost
// all its padding.
static bool is_tid(const struct word *word, bool first)
{
	return is_ids(word) &&
	       (word->width + first >= TID_WIDTH || word->length >= 3 ||
		(!strstr(end_of(word), "  ") && word->width == word->length + 1 && *end_of(word) &&
		 strchr(end_of(word), ':') && word[1].width < PERIOD_WIDTH));
}

// Reads the first `count` words from right to left, since the name may hold anything.
static bool parse_thread(struct word *words, size_t count, struct op_perf_header *header)
{
	if (count > 1 && is_made_of(&words[count - 1], "KUHGgMESp") &&
	    (is_cpu(&words[count - 2]) ||
	     (is_ids(&words[count - 2]) && words[count - 2].width >= TID_WIDTH)))
		count--;
	if (count && is_cpu(&words[count - 1])) {
		const char *number = words[--count].text + 1;
		uint32_t cpu = OP_NO_CPU;

		if (*number != '-' && !parse_id(number, &cpu))
			return false;
		header->cpu = (int32_t)cpu;
	}
	if (count && is_tid(&words[count - 1], count == 1)) {
		const struct word *ids = &words[--count];
		const char *slash = memchr(ids->text, '/', ids->length);

		if (!parse_id(ids->text, &header->pid) ||
		    !parse_id(slash ? slash + 1 : ids->text, &header->tid))
			return false;
	}
	if (count) {
		*end_of(&words[count - 1]) = '\0';
		header->comm = words[0].text;
	}
	return true;
}

bool op_perf_parse_header(char *line, struct op_perf_header *header)
{
	op_auto(op_vector) word_list list = { 0 };

	*header = (struct op_perf_header){ .comm = "", .event = "", .cpu = OP_NO_CPU };
	split(line, &list);
	struct word *words = list.items;
	size_t frame = find_frame(&list);
	size_t thread_end = find_time(&list, frame);
	size_t next;

	if (thread_end < frame) {
		next = thread_end + 1;
		if (!parse_time(&words[thread_end], header))
			return false;
		if (next < frame && is_made_of(&words[next], OP_DIGITS) &&
		    !parse_period(&words[next++], header))
			return false;
	} else {
		thread_end = next = find_event(&list, frame);
		if (next && is_made_of(&words[next - 1], OP_DIGITS) &&
		    words[next - 1].width + (next == 1) >= PERIOD_WIDTH &&
		    !parse_period(&words[--thread_end], header))
			return false;
	}
	struct word *event = next < frame && ends_in_colon(&words[next]) ? &words[next++] : NULL;
	// Text that has lost its padding still shows a frame by its image.
	if (frame == list.count && next < frame && is_address(&words[next]) &&
	    op_has_suffix(line, ")"))
		frame = next;
	if (frame < list.count)
		header->frame = words[frame].text;
	if (!parse_thread(words, thread_end, header))
		return false;
	if (event) {
		end_of(event)[-1] = '\0';
		header->event = event->text;
	}
	return true;
}

bool op_perf_is_certain_header(const char *line)
{
	op_auto_free char *copy = op_strdup(line);
	struct op_perf_header header;

	return op_perf_parse_header(copy, &header) &&
	       (header.has_time || header.frame ||
		(*header.event && (header.tid || header.has_period)));
}

bool op_perf_is_chain_frame(const char *line)
{
	size_t blanks = strspn(line, OP_BLANKS);
	size_t digits = strspn(line + blanks, HEX_DIGITS);

	// An editor may have turned the tab into two or more spaces.
	return digits && strchr(OP_BLANKS, line[blanks + digits]) &&
	       (*line == '\t' || blanks + digits > ADDRESS_WIDTH);
}

static bool cut_suffix(char *text, const char *suffix)
{
	if (!op_has_suffix(text, suffix))
		return false;
	text[strlen(text) - strlen(suffix)] = '\0';
	return true;
}

// Where " (IMAGE)" starts, or NULL. Both a symbol and a path may hold brackets.
static char *find_image(char *text)
{
	char *after_offset = NULL;

	if (!op_has_suffix(text, ")"))
		return NULL;
	for (char *at = text; (at = strstr(at, " (")); at++) {
		const char *digits = at;

		if (at[2] == '/' || at[2] == '[')
			return at;
		while (digits > text && strchr(HEX_DIGITS, digits[-1]))
			digits--;
		if (digits - text >= 3 && op_after_prefix(digits - 3, "+0x"))
			after_offset = at;
	}
	return after_offset;
}

bool op_perf_parse_frame(char *text, struct op_perf_frame *frame)
{
	text += strspn(text, OP_BLANKS);
	size_t digits = strspn(text, HEX_DIGITS);

	if (!digits || digits >= ADDRESS_WIDTH || !strchr(OP_BLANKS, text[digits]))
		return false;
	*frame = (struct op_perf_frame){ .address = strtoull(text, NULL, 16),
					 .image = "",
					 .file = "" };
	text += digits;
	frame->inlined = cut_suffix(text, INLINED);
	char *image = find_image(text);
	if (image) {
		cut_suffix(image, ")");
		*image = '\0';
		frame->image = image + 2;
	}
	char *offset = strrchr(text, '+');
	if (offset && op_after_prefix(offset, "+0x") && !offset[3 + strspn(offset + 3, HEX_DIGITS)])
		*offset = '\0';
	frame->symbol = text + strspn(text, OP_BLANKS);
	return true;
}

void op_perf_parse_source(char *text, struct op_perf_frame *frame)
{
	uint64_t line;

	frame->inlined |= cut_suffix(text, INLINED);
	char *colon = strrchr(text, ':');
	if (!colon || !parse_whole(colon + 1, UINT32_MAX, &line) || !line)
		return;
	*colon = '\0';
	frame->file = text + strspn(text, OP_BLANKS);
	frame->line = line;
}
