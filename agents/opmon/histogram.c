#include "agents/opmon/histogram.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/profil.h>

#include "libop/base/alloc.h"

struct region {
	uintptr_t start;
	uintptr_t end;
	size_t first_bucket;
	const struct op_own_module *module;
	char name[NAME_MAX + 1];
};

struct op_histogram {
	void *buffer;
	bool is_wide;
	size_t span; // bytes of code in a bucket
	size_t region_count;
	struct region regions[]; // by address
};

static size_t bucket_size(unsigned flags)
{
	return flags & PROF_UINT ? sizeof(uint32_t) : sizeof(uint16_t);
}

static size_t buckets_for(uintptr_t start, uintptr_t end, size_t span)
{
	return (end - start) / span + ((end - start) % span != 0);
}

static bool fits(const struct op_histogram_request *request, size_t span)
{
	size_t left = request->size / bucket_size(request->flags);

	for (int i = 0; i < request->region_count; i++) {
		const struct text_region *region = &request->regions[i];
		size_t needed = buckets_for(region->text_start, region->text_end, span);

		if (needed > left)
			return false;
		left -= needed;
	}
	return true;
}

// The least even span with which the regions fit.
static size_t choose_span(const struct op_histogram_request *request)
{
	size_t low = 1, high = OP_BUCKET_SPAN_LIMIT / 2;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (fits(request, 2 * middle))
			high = middle;
		else
			low = middle + 1;
	}
	return 2 * low;
}

static const char *find_problem(const struct op_histogram_request *request)
{
	if (request->flags & ~(unsigned)PROF_UINT)
		return "the flags are unknown; pass PROF_USHORT or PROF_UINT";
	if (!request->buffer)
		return "the buffer is null; pass one, or only zeros to stop";
	if ((uintptr_t)request->buffer % bucket_size(request->flags))
		return "the buffer is misaligned; align it to the size of a bucket";
	if (!request->regions || request->region_count < 1 ||
	    request->region_count > OP_REGION_LIMIT)
		return "the regions are missing or too many; pass from 1 to 65536";
	for (int i = 0; i < request->region_count; i++)
		if (request->regions[i].text_start >= request->regions[i].text_end)
			return "a region is reversed or empty; text_end must be above text_start";
	if (!fits(request, OP_BUCKET_SPAN_LIMIT))
		return "the buffer is too small; each region needs a bucket for every 64 KiB";
	return NULL;
}

// A region may take in more than code, such as the module's headers.
static const struct op_own_module *module_of(const struct op_own_modules *modules,
					     const struct region *region)
{
	for (size_t i = 0; i < modules->count; i++) {
		const struct op_own_module *module = &modules->items[i];

		for (size_t j = 0; module->loaded && j < module->segment_count; j++)
			if (module->segments[j].start < region->end &&
			    region->start < module->segments[j].end)
				return module;
	}
	return NULL;
}

static void name_region(struct region *region, const char *given)
{
	const char *slash = given ? strrchr(given, '/') : NULL;
	const char *name = slash ? slash + 1 : given;

	if (region->module && region->module->is_program)
		name = "";
	else if (!name || !*name)
		name = region->module ? region->module->name : "anonymous";
	snprintf(region->name, sizeof(region->name), "%s", name);
}

static int by_start(const void *left, const void *right)
{
	const struct region *a = left, *b = right;

	return (a->start > b->start) - (a->start < b->start);
}

static void divide(struct op_histogram *histogram, const struct op_histogram_request *request,
		   const struct op_own_modules *modules)
{
	size_t bucket = 0;

	histogram->buffer = request->buffer;
	histogram->is_wide = request->flags & PROF_UINT;
	histogram->span = choose_span(request);
	histogram->region_count = request->region_count;
	for (size_t i = 0; i < histogram->region_count; i++) {
		struct region *region = &histogram->regions[i];

		region->start = request->regions[i].text_start;
		region->end = request->regions[i].text_end;
		region->first_bucket = bucket;
		region->module = module_of(modules, region);
		name_region(region, request->regions[i].name);
		bucket += buckets_for(region->start, region->end, histogram->span);
	}
	qsort(histogram->regions, histogram->region_count, sizeof(struct region), by_start);
}

struct op_histogram *op_histogram_new(const struct op_histogram_request *request,
				      const struct op_own_modules *modules, const char **problem)
{
	struct op_histogram *histogram;

	if ((*problem = find_problem(request))) {
		errno = EINVAL;
		return NULL;
	}
	histogram = malloc(sizeof(*histogram) + request->region_count * sizeof(struct region));
	if (!histogram) {
		*problem = "there is no memory for the regions";
		return NULL;
	}
	divide(histogram, request, modules);
	for (size_t i = 1; i < histogram->region_count; i++)
		if (histogram->regions[i].start < histogram->regions[i - 1].end) {
			free(histogram);
			*problem = "two regions overlap; give each address once";
			errno = EINVAL;
			return NULL;
		}
	return histogram;
}

void op_histogram_free(struct op_histogram *histogram)
{
	free(histogram);
}

static int locate(const void *key, const void *item)
{
	uintptr_t address = *(const uintptr_t *)key;
	const struct region *region = item;

	return (address >= region->end) - (address < region->start);
}

#define ADD_SATURATING(bucket, count, limit)                                                      \
	do {                                                                                      \
		typeof(*(bucket)) old = __atomic_load_n(bucket, __ATOMIC_RELAXED);                \
		while (!__atomic_compare_exchange_n(bucket, &old,                                 \
						    OP_MIN((uint64_t)old + (count), limit), true, \
						    __ATOMIC_RELAXED, __ATOMIC_RELAXED))          \
			continue;                                                                 \
	} while (0)

void op_histogram_add(struct op_histogram *histogram, uintptr_t address, uint32_t count)
{
	const struct region *region = bsearch(&address, histogram->regions, histogram->region_count,
					      sizeof(*region), locate);
	size_t index;

	if (!region)
		return;
	index = region->first_bucket + (address - region->start) / histogram->span;
	if (histogram->is_wide)
		ADD_SATURATING((uint32_t *)histogram->buffer + index, count, (uint64_t)UINT32_MAX);
	else
		ADD_SATURATING((uint16_t *)histogram->buffer + index, count, (uint64_t)UINT16_MAX);
}

static void read_region(const struct op_histogram *histogram, const struct region *region,
			struct op_buffer *items, struct op_hits *hits)
{
	size_t count = buckets_for(region->start, region->end, histogram->span);

	for (size_t i = 0; i < count; i++) {
		size_t index = region->first_bucket + i;
		uintptr_t address = region->start + i * histogram->span;
		uint32_t value = histogram->is_wide ? ((const uint32_t *)histogram->buffer)[index] :
						      ((const uint16_t *)histogram->buffer)[index];
		struct op_hit hit = { region->module, region->name, address,
				      OP_MIN(histogram->span, region->end - address), value };

		// The first one gives a region its file, even without samples.
		if (value || !i)
			op_buffer_add(items, &hit, sizeof(hit));
		hits->saturated += value == (histogram->is_wide ? UINT32_MAX : UINT16_MAX);
	}
}

bool op_histogram_read(const struct op_histogram *histogram, struct op_hits *hits)
{
	struct op_buffer items = { 0 };

	*hits = (struct op_hits){ 0 };
	for (size_t i = 0; i < histogram->region_count; i++)
		read_region(histogram, &histogram->regions[i], &items, hits);
	hits->items = (struct op_hit *)items.data;
	hits->count = items.size / sizeof(struct op_hit);
	return !items.failed;
}
