#include "libop/jit/code_table.h"

#include "libop/base/clock.h"
#include "libop/base/ranges.h"

enum { READ_AHEAD_LIMIT = 1 << 16, THREAD_NAME_LIMIT = 1024, CODE_NAME_LIMIT = 256 };
// A load that is reported later than this is of other code than the one that ran.
#define LATEST_REPORT (2 * OP_SECOND)

// Containers have a layer of their own, below the code inside them. The first layer wins.
enum { CODE, CONTAINERS, SECONDARY, INHERITED, LAYER_COUNT };

struct feed {
	struct op_code_source *source;
	int64_t clock_offset;
	bool dry;
	bool postponed; // it may have more, but the allowance is spent
	OP_VECTOR(struct op_code_event) waiting; // read, but not yet due
	size_t next;
};

struct op_code_table {
	const struct op_code_listener *listener;
	void *context;
	uint64_t time;
	OP_VECTOR(struct feed) feeds;
	// A range's value is an odd entry until the code is touched, and then a pointer.
	struct op_ranges layers[LAYER_COUNT];
	OP_VECTOR(struct op_live_code *) touched;
	size_t ended;
	uint64_t allowance; // how many more events may be read
	uint64_t burst; // the most that it grows to
	bool overflowed;
	bool needs_inherited; // most children exec at once, so such sources are read on demand
};

static uint64_t make_entry(size_t feed, uint64_t cookie)
{
	return cookie << 8 | feed << 1 | 1;
}

static struct feed *feed_in(const struct op_code_table *table, uint64_t entry)
{
	return &table->feeds.items[(entry & 0xff) >> 1];
}

static struct op_live_code *live_code(const struct op_range *range)
{
	return range->value & 1 ? NULL : (struct op_live_code *)(uintptr_t)range->value;
}

static struct op_ranges *layer_of(struct op_code_table *table, size_t feed, uint32_t flags)
{
	if (table->feeds.items[feed].source->inherited)
		return &table->layers[INHERITED];
	if (table->feeds.items[feed].source->secondary)
		return &table->layers[SECONDARY];
	return &table->layers[flags & OP_CODE_CONTAINER ? CONTAINERS : CODE];
}

struct op_code_table *op_code_table_new(const struct op_code_listener *listener, void *context,
					size_t burst)
{
	struct op_code_table *table = op_new(struct op_code_table);

	table->listener = listener;
	table->context = context;
	table->allowance = table->burst = burst;
	return table;
}

static void drop_waiting(struct feed *feed)
{
	for (size_t i = feed->next; i < feed->waiting.count; i++)
		free((void *)feed->waiting.items[i].text);
	op_vector_cleanup(&feed->waiting);
}

void op_code_table_free(struct op_code_table *table)
{
	if (!table)
		return;
	op_code_table_untouch(table, true);
	op_vector_each(feed, &table->feeds)
		drop_waiting(feed);
	op_vector_cleanup(&table->feeds);
	op_vector_cleanup(&table->touched);
	for (int i = 0; i < LAYER_COUNT; i++)
		op_ranges_cleanup(&table->layers[i]);
	free(table);
}

bool op_code_table_add_source(struct op_code_table *table, struct op_code_source *source,
			      int64_t clock_offset)
{
	if (table->feeds.count >= OP_CODE_SOURCE_LIMIT)
		return false;
	op_vector_push(&table->feeds,
		       (struct feed){ .source = source, .clock_offset = clock_offset });
	return true;
}

void op_code_table_refresh(struct op_code_table *table)
{
	op_vector_each(feed, &table->feeds)
		feed->dry = false;
}

static void empty_code(struct op_live_code *live)
{
	free((void *)live->code.name);
	free((void *)live->code.bytes.data);
	free((void *)live->code.layout.data);
	live->code = (struct op_code){ 0 };
}

// Removes a range and gives its entry.
static uint64_t end_range(struct op_code_table *table, struct op_ranges *layer,
			  const struct op_range *range)
{
	struct op_live_code *live = live_code(range);
	uint64_t entry = live ? live->entry : range->value;

	if (live) {
		empty_code(live);
		live->ended = true;
		table->ended++;
	}
	op_ranges_remove(layer, range->start);
	return entry;
}

// True for code that was applied ahead of its time, which an older event must not end.
static bool is_newer(const struct op_range *range, const struct op_code_event *event)
{
	return event->time && live_code(range) && live_code(range)->code.time > event->time;
}

// Ends `old` in favour of the code with this entry. True if that casts doubt on a stored name.
static bool displace(struct op_code_table *table, struct op_ranges *layer,
		     const struct op_range *old, uint64_t *entry)
{
	const struct op_code_source_type *type = feed_in(table, *entry)->source->type;
	bool was_touched = live_code(old);
	uint64_t old_entry = end_range(table, layer, old);
	uint64_t cookie = *entry >> 8;

	// A parent's source may have run on past the fork, so this is no sign of reuse.
	if (!was_touched &&
	    layer != layer_of(table, feed_in(table, *entry) - table->feeds.items, 0))
		return false;
	if (!type->contest || feed_in(table, old_entry)->source->type != type)
		return false;
	bool renamed = type->contest(old_entry >> 8, &cookie);
	*entry = cookie << 8 | (*entry & 0xff);
	return renamed && was_touched;
}

static struct op_live_code *touch(struct op_code_table *table, struct op_range *range);

static bool occupy(struct op_code_table *table, size_t feed, const struct op_code_event *event,
		   struct op_range range)
{
	struct op_ranges *layer = layer_of(table, feed, event->flags);
	struct op_ranges *inherited = &table->layers[INHERITED];
	bool casts_doubt = false;

	if (range.end <= range.start)
		return false;
	for (struct op_range *old; (old = op_ranges_overlap(layer, range.start, range.end));) {
		if (is_newer(old, event))
			return false;
		casts_doubt |= displace(table, layer, old, &range.value);
	}
	for (struct op_range *old; (old = op_ranges_overlap(inherited, range.start, range.end));)
		casts_doubt |= displace(table, inherited, old, &range.value);
	if (layer->count >= OP_LIVE_CODE_LIMIT) {
		table->overflowed = true;
		return false;
	}
	op_ranges_insert(layer, range);
	// Even if no sample ever meets the new name, the listener must learn that there were two.
	if (casts_doubt)
		touch(table, op_ranges_find(layer, range.start));
	return true;
}

static void apply(struct op_code_table *table, size_t feed, const struct op_code_event *event)
{
	struct op_ranges *layer = layer_of(table, feed, 0);

	if (event->type == OP_CODE_THREAD_NAMED || event->type == OP_CODE_SAMPLING) {
		table->listener->other(table->context, table->feeds.items[feed].source, event);
		free((void *)event->text);
		return;
	}
	if (event->type == OP_CODE_LOADED) {
		if (occupy(table, feed, event,
			   (struct op_range){ event->address, event->address + event->size,
					      make_entry(feed, event->cookie) }))
			table->listener->loaded(table->context, event);
		return;
	}
	struct op_range *range = op_ranges_find(layer, event->address);
	if (!range || range->start != event->address || is_newer(range, event))
		return;
	struct op_range moved = { event->new_address,
				  event->new_address + range->end - range->start, 0 };
	moved.value = end_range(table, layer, range);
	if (event->type == OP_CODE_MOVED)
		occupy(table, feed, event, moved);
}

// Adds one event to those that wait for their time.
static bool read_event(struct op_code_table *table, struct feed *feed)
{
	struct op_code_event event;

	if (feed->source->inherited && !table->needs_inherited)
		return false;
	if (feed->next == feed->waiting.count)
		feed->next = feed->waiting.count = 0;
	while (!feed->dry && feed->waiting.count < READ_AHEAD_LIMIT) {
		feed->postponed = !table->allowance;
		if (feed->postponed)
			break;
		if (!feed->source->type->next(feed->source, &event)) {
			feed->dry = true;
			break;
		}
		table->allowance--;
		event.time -= event.time ? feed->clock_offset : 0;
		if (event.type == OP_CODE_LOADED || event.type == OP_CODE_UNLOADED ||
		    event.type == OP_CODE_MOVED || event.type == OP_CODE_THREAD_NAMED ||
		    event.type == OP_CODE_SAMPLING) {
			event.text = event.type == OP_CODE_THREAD_NAMED ?
					     op_strndup(event.text, THREAD_NAME_LIMIT) :
					     NULL;
			op_vector_push(&feed->waiting, event);
			return true;
		}
		table->listener->other(table->context, feed->source, &event);
	}
	return false;
}

// The feed with the oldest event that is due, or NULL.
static struct feed *next_due(struct op_code_table *table)
{
	struct feed *oldest = NULL;

	op_vector_each(feed, &table->feeds) {
		if (feed->next == feed->waiting.count && !read_event(table, feed))
			continue;
		uint64_t time = feed->waiting.items[feed->next].time;
		if (oldest ? time < oldest->waiting.items[oldest->next].time : time <= table->time)
			oldest = feed;
	}
	return oldest;
}

void op_code_table_advance(struct op_code_table *table, uint64_t time)
{
	const uint64_t step = OP_SECOND / OP_CODE_EVENT_RATE;

	time = OP_MAX(table->time, time);
	table->allowance =
		OP_MIN(table->allowance + time / step - table->time / step, table->burst);
	table->time = time;
	for (struct feed *feed; (feed = next_due(table));) {
		struct op_code_event event = feed->waiting.items[feed->next++];

		apply(table, feed - table->feeds.items, &event);
	}
	op_vector_each(feed, &table->feeds) {
		if (feed->next > READ_AHEAD_LIMIT / 2) {
			feed->waiting.count -= feed->next;
			memmove(feed->waiting.items, feed->waiting.items + feed->next,
				feed->waiting.count * sizeof(*feed->waiting.items));
			feed->next = 0;
		}
	}
}

void op_code_table_read_ahead(struct op_code_table *table)
{
	op_vector_each(feed, &table->feeds)
		while (read_event(table, feed))
			;
}

static size_t feed_of(const struct op_code_table *table, const struct op_code_source *source)
{
	size_t feed = 0;

	while (table->feeds.items[feed].source != source)
		feed++;
	return feed;
}

// Entries hold the index of their feed, and the later feeds are about to move down.
static void vacate(struct op_code_table *table, struct op_ranges *layer, const struct feed *gone)
{
	struct op_range *range;

	for (uint64_t at = 0; (range = op_ranges_next(layer, at));) {
		uint64_t *entry = live_code(range) ? &live_code(range)->entry : &range->value;
		const struct feed *feed = feed_in(table, *entry);

		at = range->end;
		if (feed == gone)
			end_range(table, layer, range);
		else if (feed > gone)
			*entry = make_entry(feed - table->feeds.items - 1, *entry >> 8);
	}
}

void op_code_table_remove_source(struct op_code_table *table, const struct op_code_source *source)
{
	size_t index = feed_of(table, source);
	struct feed *feed = &table->feeds.items[index];

	for (int i = 0; i < LAYER_COUNT; i++)
		vacate(table, &table->layers[i], feed);
	drop_waiting(feed);
	memmove(feed, feed + 1, (--table->feeds.count - index) * sizeof(*feed));
}

void op_code_table_load(struct op_code_table *table, const struct op_code_source *source,
			uint64_t address, uint32_t size)
{
	size_t feed = feed_of(table, source);

	occupy(table, feed, &(struct op_code_event){ OP_CODE_LOADED, .address = address },
	       (struct op_range){ address, address + size, make_entry(feed, address) });
}

void op_code_table_end(struct op_code_table *table, const struct op_live_code *live)
{
	struct op_ranges *layer = layer_of(table, feed_of(table, live->source), live->code.flags);

	end_range(table, layer, op_ranges_find(layer, live->code.address));
}

static void load_inherited(struct op_code_table *table)
{
	if (table->needs_inherited)
		return;
	table->needs_inherited = true;
	op_vector_each(feed, &table->feeds) {
		while (feed->source->inherited && read_event(table, feed)) {
			struct op_code_event event = feed->waiting.items[feed->next++];

			apply(table, feed - table->feeds.items, &event);
		}
	}
}

// True if an ancestor's code is surely there, so that a later load cannot be what a sample ran.
static bool has_inherited_code(struct op_code_table *table, uint64_t address)
{
	load_inherited(table);
	const struct op_range *range = op_ranges_find(&table->layers[INHERITED], address);

	return range && (live_code(range) || !feed_in(table, range->value)->source->past_fork);
}

static void apply_next_load(struct op_code_table *table, uint64_t address)
{
	op_code_table_read_ahead(table);
	op_vector_each(feed, &table->feeds) {
		if (op_ranges_find(layer_of(table, feed - table->feeds.items, 0), address))
			continue;
		for (size_t i = feed->next; i < feed->waiting.count; i++) {
			struct op_code_event event = feed->waiting.items[i];

			if (event.time > table->time + LATEST_REPORT)
				break;
			if (event.type == OP_CODE_LOADED && address - event.address < event.size) {
				if (has_inherited_code(table, address))
					return;
				feed->waiting.items[i].size = 0; // so that its turn does nothing
				apply(table, feed - table->feeds.items, &event);
				break;
			}
		}
	}
}

static struct op_live_code *touch(struct op_code_table *table, struct op_range *range)
{
	if (live_code(range))
		return live_code(range);
	const struct feed *feed = feed_in(table, range->value);
	struct op_code code;
	if (!feed->source->type->code(feed->source, range->value >> 8, &code) ||
	    code.size != range->end - range->start)
		return NULL;
	code.address = range->start; // it may have moved
	code.time -= code.time ? feed->clock_offset : 0;
	table->listener->touched(table->context, feed->source, &code);

	struct op_live_code *live = op_new(struct op_live_code);
	code.name = op_strndup(code.name, CODE_NAME_LIMIT);
	code.methods = code.scopes = (struct op_bytes){ 0 };
	code.bytes.data = op_memdup(code.bytes.data, code.bytes.size);
	code.layout.data = op_memdup(code.layout.data, code.layout.size);
	*live = (struct op_live_code){ .code = code,
				       .source = feed->source,
				       .entry = range->value };
	op_vector_push(&table->touched, live);
	range->value = (uintptr_t)live;
	return live;
}

struct op_live_code *op_code_table_find(struct op_code_table *table, uint64_t address)
{
	if (!op_ranges_find(&table->layers[CODE], address))
		apply_next_load(table, address);
	for (int i = 0; i < LAYER_COUNT; i++) {
		if (i == INHERITED)
			load_inherited(table);
		if (op_code_table_is_behind(table))
			return NULL;
		struct op_range *range = op_ranges_find(&table->layers[i], address);

		if (range)
			return touch(table, range);
	}
	return NULL;
}

bool op_code_table_is_behind(const struct op_code_table *table)
{
	op_vector_each(feed, &table->feeds)
		if (feed->postponed && feed->next == feed->waiting.count)
			return true;
	return false;
}

bool op_code_table_overflowed(const struct op_code_table *table)
{
	return table->overflowed;
}

size_t op_code_table_size(const struct op_code_table *table)
{
	size_t size = 0;

	for (int i = 0; i < LAYER_COUNT; i++)
		size += table->layers[i].count;
	op_vector_each(feed, &table->feeds)
		size += feed->waiting.count;
	return size;
}

size_t op_code_table_ended(const struct op_code_table *table)
{
	return table->ended;
}

void op_code_table_untouch(struct op_code_table *table, bool all)
{
	size_t kept = 0;

	op_vector_each(item, &table->touched) {
		struct op_live_code *live = *item;

		if (!live->ended && !all) {
			table->touched.items[kept++] = live;
			continue;
		}
		for (int i = 0; i < LAYER_COUNT && !live->ended; i++) {
			struct op_range *range =
				op_ranges_find(&table->layers[i], live->code.address);

			if (range && live_code(range) == live)
				range->value = live->entry;
		}
		empty_code(live);
		free(live);
	}
	table->touched.count = kept;
	table->ended = 0;
}
