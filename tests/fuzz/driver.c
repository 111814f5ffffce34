// The main() of a fuzz target: TARGET [FILE...] tries the seeds, the files, and mutations of both.
// FUZZ_SEED and FUZZ_RUNS choose the mutations. An input that crashes is left in ./crash-input.
#include <signal.h>
#include <stdio.h>

#include "libop/base/clock.h"
#include "libop/base/file.h"
#include "libop/base/io.h"
#include "tests/fuzz/fuzz.h"
#include "tests/random.h"

enum { INPUT_LIMIT = 16 << 20, DEFAULT_RUNS = 20000, HANG_SECONDS = 20 };
#define DEFAULT_CPU_TIME (300 * OP_MILLISECOND)

static OP_VECTOR(struct op_bytes) corpus;
static struct op_bytes current;

void fuzz_add_seed(const void *data, size_t size)
{
	op_vector_push(&corpus, (struct op_bytes){ op_memdup(data, size), size });
}

void fuzz_add_text_seed(const char *text)
{
	fuzz_add_seed(text, strlen(text));
}

// Sanitizers end by aborting, so that their findings are kept too.
__attribute__((visibility("default"))) const char *__asan_default_options(void);
__attribute__((visibility("default"))) const char *__ubsan_default_options(void);

const char *__asan_default_options(void)
{
	return "abort_on_error=1";
}

const char *__ubsan_default_options(void)
{
	return "abort_on_error=1:print_stacktrace=1";
}

static void keep_input(int number)
{
	static const char message[] = "the input is in ./crash-input\n";
	int fd = open("crash-input", O_WRONLY | O_CREAT | O_TRUNC, 0644);

	if (fd >= 0 && op_write_all(fd, current.data, current.size))
		op_write_all(STDERR_FILENO, message, sizeof(message) - 1);
	raise(number);
}

static void catch_crashes(void)
{
	static const int signals[] = { SIGABRT, SIGALRM, SIGBUS, SIGFPE, SIGILL, SIGSEGV };
	struct sigaction action = { .sa_handler = keep_input, .sa_flags = SA_RESETHAND };
	struct sigaction old;

	for (size_t i = 0; i < OP_LENGTH(signals); i++)
		if (!sigaction(signals[i], NULL, &old) && old.sa_handler == SIG_DFL)
			sigaction(signals[i], &action, NULL);
}

// The copy has the exact size, so that a sanitizer sees a read past its end.
static void try_input(struct op_bytes input)
{
	op_auto_free uint8_t *copy = op_memdup(input.data, input.size);

	current = input;
	alarm(HANG_SECONDS);
	LLVMFuzzerTestOneInput(copy, input.size);
	current.size = 0;
}

static void replace(struct op_buffer *input, size_t at, size_t removed, struct op_bytes added)
{
	struct op_buffer result = { 0 };

	removed = OP_MIN(removed, input->size - at);
	op_buffer_add(&result, input->data, at);
	op_buffer_add(&result, added.data, added.size);
	if (at + removed < input->size)
		op_buffer_add(&result, input->data + at + removed, input->size - at - removed);
	op_buffer_cleanup(input);
	*input = result;
}

// A number next to a power of two, or its negative.
static uint64_t edge_value(uint64_t *random)
{
	uint64_t value = UINT64_C(1) << random_below(random, 64);

	value += random_below(random, 3) - 1;
	return random_below(random, 4) ? value : -value;
}

static struct op_bytes piece_of_corpus(uint64_t *random)
{
	struct op_bytes donor = corpus.items[random_below(random, corpus.count)];
	size_t start = random_below(random, donor.size);

	return (struct op_bytes){ donor.data + start,
				  random_below(random, donor.size - start + 1) };
}

static void mutate(struct op_buffer *input, uint64_t *random)
{
	op_auto(op_buffer) struct op_buffer added = { 0 };
	size_t at = random_below(random, input->size);
	size_t removed = 0;

	switch (random_below(random, 10)) {
	case 0:
		removed = random_below(random, 2) ? input->size : 1 + random_below(random, 8);
		break;
	case 1:
		replace(input, at, 0, piece_of_corpus(random));
		return;
	case 2:
		op_buffer_printf(&added, "%llu", (unsigned long long)edge_value(random));
		break;
	case 3:
	case 4:
		op_buffer_varint(&added, edge_value(random));
		removed = random_below(random, 2) ? added.size : 1;
		break;
	case 5:
	case 6:
		removed = (size_t)1 << random_below(random, 4);
		op_buffer_fixed(&added, edge_value(random), removed);
		break;
	default:
		if (input->size)
			input->data[at] ^= 1 << random_below(random, 8);
		return;
	}
	replace(input, at, removed, op_buffer_bytes(&added));
}

static void try_mutation(uint64_t *random)
{
	op_auto(op_buffer) struct op_buffer input = { 0 };
	struct op_bytes seed = corpus.items[random_below(random, corpus.count)];

	op_buffer_add(&input, seed.data, seed.size);
	for (uint64_t changes = 1 + random_below(random, 4); changes; changes--)
		mutate(&input, random);
	try_input(op_buffer_bytes(&input));
}

static void add_file(const char *path)
{
	op_auto(op_buffer) struct op_buffer contents = { 0 };
	struct op_error *error = op_read_file(AT_FDCWD, path, INPUT_LIMIT, &contents);

	if (error) {
		fprintf(stderr, "%s\n", error->message);
		exit(1);
	}
	fuzz_add_seed(contents.data, contents.size);
}

int main(int argc, char **argv)
{
	const char *seed = getenv("FUZZ_SEED");
	const char *wanted = getenv("FUZZ_RUNS");
	uint64_t random = seed ? strtoull(seed, NULL, 0) : 1;
	uint64_t limit = wanted ? strtoull(wanted, NULL, 0) : DEFAULT_RUNS;
	uint64_t runs = 0;

	fuzz_seeds();
	FUZZ_CHECK(corpus.count > 0);
	for (int i = 1; i < argc; i++)
		add_file(argv[i]);
	catch_crashes();
	try_input((struct op_bytes){ (const uint8_t *)"", 0 });
	op_vector_each(input, &corpus)
		try_input(*input);

	uint64_t deadline = op_clock_read(CLOCK_PROCESS_CPUTIME_ID) + DEFAULT_CPU_TIME;
	for (; runs < limit && (wanted || op_clock_read(CLOCK_PROCESS_CPUTIME_ID) < deadline);
	     runs++)
		try_mutation(&random);
	printf("%zu inputs, %llu mutations\n", corpus.count, (unsigned long long)runs);
	return 0;
}
