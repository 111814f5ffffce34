#include "libop/base/clock.h"
#include "libop/jit/code_table.h"
#include "tests/unit/unit.h"

enum { BURST = 1 << 20 };

enum { NOTHING, FIRST, SECOND, THIRD };

// A source whose cookies are indexes of its events. Each load's `tid` becomes its code's tier.
struct script {
	struct op_code_source source;
	struct op_code_event events[8];
	size_t count;
	size_t next;
};

static struct script scripts[2];
static struct op_code_table *table;
static unsigned touches;

static bool next_event(struct op_code_source *source, struct op_code_event *event)
{
	struct script *script = (struct script *)source;

	if (script->next == script->count)
		return false;
	*event = script->events[script->next];
	event->cookie = script->next++;
	return true;
}

static bool get_code(struct op_code_source *source, uint64_t cookie, struct op_code *code)
{
	const struct op_code_event *load = &((struct script *)source)->events[cookie];

	*code = (struct op_code){ .time = load->time,
				  .address = load->address,
				  .size = load->size,
				  .tier = load->tid,
				  .name = "" };
	return true;
}

static void touched(void *context __attribute__((unused)),
		    struct op_code_source *source __attribute__((unused)), struct op_code *code)
{
	code->id = ++touches;
}

static void loaded(void *context __attribute__((unused)),
		   const struct op_code_event *event __attribute__((unused)))
{
}

static int set_up(void **state __attribute__((unused)))
{
	static const struct op_code_source_type type = { .next = next_event, .code = get_code };
	static const struct op_code_listener listener = { .touched = touched, .loaded = loaded };

	table = op_code_table_new(&listener, NULL, BURST);
	touches = 0;
	for (size_t i = 0; i < OP_LENGTH(scripts); i++) {
		scripts[i] = (struct script){ .source.type = &type };
		assert_true(op_code_table_add_source(table, &scripts[i].source, 0));
	}
	return 0;
}

static int tear_down(void **state __attribute__((unused)))
{
	op_code_table_free(table);
	return 0;
}

static struct op_code_event *add(struct script *script, enum op_code_event_type type, uint64_t time,
				 uint64_t address)
{
	script->events[script->count] =
		(struct op_code_event){ .type = type, .time = time, .address = address };
	return &script->events[script->count++];
}

static struct op_code_event *load(struct script *script, uint32_t which, uint64_t time,
				  uint64_t start, uint64_t end)
{
	struct op_code_event *event = add(script, OP_CODE_LOADED, time, start);

	event->size = end - start;
	event->tid = which;
	return event;
}

static uint32_t owner(uint64_t time, uint64_t address)
{
	op_code_table_advance(table, time);
	const struct op_live_code *live = op_code_table_find(table, address);
	return live ? live->code.tier : NOTHING;
}

UNIT_TEST(a_reused_address_belongs_to_the_code_of_its_time)
{
	load(scripts, FIRST, 10, 100, 200);
	load(scripts, SECOND, 20, 150, 250);
	add(scripts, OP_CODE_UNLOADED, 30, 150);
	assert_int_equal(owner(19, 160), FIRST);
	assert_int_equal(owner(20, 160), SECOND);
	assert_int_equal(owner(20, 149), NOTHING);
	assert_int_equal(owner(20, 250), NOTHING);
	assert_int_equal(owner(30, 160), NOTHING);
	assert_int_equal(op_code_table_ended(table), 2);
}

UNIT_TEST(code_that_is_reported_soon_after_it_ran_is_found)
{
	load(scripts, FIRST, 20, 100, 200);
	load(scripts, SECOND, OP_SECOND * 10, 300, 400);
	assert_int_equal(owner(10, 100), FIRST);
	assert_int_equal(owner(10, 300), NOTHING);
	assert_int_equal(owner(20, 199), FIRST);
	assert_int_equal(touches, 1);
}

UNIT_TEST(an_older_unload_spares_code_that_was_found_early)
{
	add(scripts, OP_CODE_UNLOADED, 15, 100);
	load(scripts, FIRST, 20, 100, 200);
	assert_int_equal(owner(10, 100), FIRST);
	assert_int_equal(owner(30, 100), FIRST);
}

UNIT_TEST(moved_code_keeps_its_identity)
{
	load(scripts, FIRST, 10, 100, 200);
	load(scripts, SECOND, 10, 550, 650);
	add(scripts, OP_CODE_MOVED, 20, 100)->new_address = 500;
	assert_int_equal(owner(10, 100), FIRST);
	assert_int_equal(owner(20, 100), NOTHING);
	assert_int_equal(owner(20, 599), FIRST);
	assert_int_equal(owner(20, 600), NOTHING);
	assert_int_equal(op_code_table_find(table, 599)->code.address, 500);
}

UNIT_TEST(a_container_owns_what_nothing_inside_it_does)
{
	load(scripts, SECOND, 10, 150, 160);
	load(scripts, FIRST, 11, 100, 200)->flags = OP_CODE_CONTAINER;
	add(scripts, OP_CODE_UNLOADED, 20, 150);
	assert_int_equal(owner(11, 150), SECOND);
	assert_int_equal(owner(11, 160), FIRST);
	assert_int_equal(owner(20, 150), FIRST);
}

UNIT_TEST(sources_are_merged_by_time)
{
	load(&scripts[1], FIRST, 10, 100, 200);
	load(&scripts[0], SECOND, 20, 100, 200);
	load(&scripts[1], THIRD, 40, 100, 200);
	assert_int_equal(owner(30, 100), SECOND);
	assert_int_equal(owner(40, 100), THIRD);
}

UNIT_TEST(a_dry_source_is_read_again_after_a_refresh)
{
	assert_int_equal(owner(10, 100), NOTHING);
	load(scripts, FIRST, 10, 100, 200);
	assert_int_equal(owner(10, 100), NOTHING);
	op_code_table_refresh(table);
	assert_int_equal(owner(10, 100), FIRST);
}

UNIT_TEST(untouched_code_is_touched_anew)
{
	load(scripts, FIRST, 10, 100, 200);
	assert_int_equal(owner(10, 100), FIRST);
	op_code_table_untouch(table, false);
	assert_int_equal(op_code_table_find(table, 100)->code.id, 1);
	op_code_table_untouch(table, true);
	assert_int_equal(op_code_table_find(table, 100)->code.id, 2);
}

// The parent's code is at 100, and the child loads its own there at time 30.
static void fork_and_reuse(bool past_fork)
{
	scripts[0].source.inherited = true;
	scripts[0].source.past_fork = past_fork;
	load(&scripts[0], FIRST, 5, 100, 200);
	load(&scripts[1], SECOND, 30, 100, 200);
}

UNIT_TEST(inherited_code_lasts_until_the_child_replaces_it)
{
	fork_and_reuse(false);
	assert_int_equal(owner(10, 100), FIRST);
	assert_int_equal(owner(29, 100), FIRST);
	assert_int_equal(owner(30, 100), SECOND);
}

UNIT_TEST(code_that_may_be_from_after_the_fork_gives_way_at_once)
{
	fork_and_reuse(true);
	assert_int_equal(owner(10, 100), SECOND);
}

UNIT_TEST(inherited_code_that_the_child_ran_does_not_give_way_early)
{
	fork_and_reuse(true);
	scripts[1].count = 0;
	assert_int_equal(owner(10, 100), FIRST);
	scripts[1].count = 1;
	op_code_table_refresh(table);
	assert_int_equal(owner(29, 100), FIRST);
	assert_int_equal(owner(30, 100), SECOND);
}

static size_t flood_read;

// Three bursts' worth of loads at one address, of which only the last is SECOND.
static bool next_of_flood(struct op_code_source *source, struct op_code_event *event)
{
	enum { FLOOD = 3 * BURST };

	if (flood_read == FLOOD)
		return false;
	size_t index = ++flood_read == FLOOD;
	*event = ((struct script *)source)->events[index];
	event->cookie = index;
	return true;
}

UNIT_TEST(a_flood_is_read_at_a_limited_rate_and_gives_no_stale_name)
{
	static const struct op_code_source_type type = { .next = next_of_flood, .code = get_code };

	scripts[0].source.type = &type;
	load(scripts, FIRST, 10, 100, 200);
	load(scripts, SECOND, 10, 100, 200);
	assert_int_equal(owner(OP_SECOND, 100), NOTHING);
	assert_int_equal(flood_read, BURST);
	assert_int_equal(owner(2 * OP_SECOND, 100), NOTHING);
	assert_int_equal(flood_read, BURST + OP_CODE_EVENT_RATE);
	assert_int_equal(owner(30 * OP_SECOND, 100), NOTHING);
	assert_true(op_code_table_is_behind(table));
	assert_int_equal(owner(60 * OP_SECOND, 100), SECOND);
	assert_false(op_code_table_is_behind(table));
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		CASE(a_reused_address_belongs_to_the_code_of_its_time),
		CASE(code_that_is_reported_soon_after_it_ran_is_found),
		CASE(an_older_unload_spares_code_that_was_found_early),
		CASE(inherited_code_lasts_until_the_child_replaces_it),
		CASE(code_that_may_be_from_after_the_fork_gives_way_at_once),
		CASE(inherited_code_that_the_child_ran_does_not_give_way_early),
		CASE(moved_code_keeps_its_identity),
		CASE(a_container_owns_what_nothing_inside_it_does),
		CASE(a_flood_is_read_at_a_limited_rate_and_gives_no_stale_name),
		CASE(sources_are_merged_by_time),
		CASE(a_dry_source_is_read_again_after_a_refresh),
		CASE(untouched_code_is_touched_anew),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
