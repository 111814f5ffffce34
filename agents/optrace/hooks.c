#include "agents/optrace/hooks.h"

#include "agents/optrace/counter.h"
#include "agents/optrace/placement.h"
#include "agents/optrace/threads.h"

#pragma GCC visibility push(default)
#include "agents/optrace/optrace.h"
#pragma GCC visibility pop

#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define CALLER_SP() ((uintptr_t)__builtin_dwarf_cfa())
#define THIS_CALL(function, return_address)                                              \
	((struct call){ (uintptr_t)(function), (uintptr_t)(return_address), CALLER_SP(), \
			(uintptr_t)__builtin_return_address(0) })

// The kernel puts at least this much between interrupted code and a signal handler.
enum { SIGNAL_FRAME_SIZE = 512 };

HOT void set_busy(struct recorder *recorder, uintptr_t sp)
{
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	SET(recorder->busy, sp);
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
}

// Clocks may differ a little between CPUs, and a deferred hook's time may be long past.
HOT uint64_t advance(struct recorder *recorder, uint64_t now)
{
	uint64_t elapsed = excess(now, recorder->charged_until);

	SET(recorder->charged_until, recorder->charged_until + elapsed);
	return elapsed;
}

HOT void charge_work(struct recorder *recorder, uint64_t now)
{
	struct thread_totals *totals = &recorder->thread->totals;
	uint64_t elapsed = advance(recorder, now);
	uint64_t work = excess(elapsed, recorder->hook_cost);

	ADD(recorder->top->self, work);
	ADD(totals->profiled, work);
	ADD(totals->overhead, elapsed - work);
}

static void charge(struct recorder *recorder, uint64_t now)
{
	if (recorder_is_asleep(recorder))
		ADD(recorder->thread->totals.sleep, advance(recorder, now));
	else
		charge_work(recorder, now);
}

static void charge_overhead(struct recorder *recorder)
{
	ADD(recorder->thread->totals.overhead, advance(recorder, ticks_now()));
}

HOT void push(struct recorder *recorder, struct call call, struct function *function)
{
	struct thread *thread = recorder->thread;
	struct frame *caller = recorder->top;
	struct frame *frame = caller + 1;
	uint64_t depth = recorder->stack_high - call.sp;

	ADD(caller->function->totals.calls_made, 1);
	ADD(function->totals.entered, 1);
	ADD(thread->totals.calls, 1);
	if (UNLIKELY(depth > GET(thread->deepest)))
		SET(thread->deepest, depth);
	if (function->outermost > caller || function->outermost->function != function)
		SET(function->outermost, frame);
	frame->call = call;
	PUBLISH(frame->function, function);
	SET(frame->start, thread->totals.profiled);
	SET(frame->self, 0);
	PUBLISH(recorder->top, frame);
}

HOT void pop(struct recorder *recorder)
{
	struct frame *frame = recorder->top;
	struct function *function = frame->function;

	// First, so that a dump does not find the same time both in the totals and on the stack.
	PUBLISH(recorder->top, frame - 1);
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	durations_add(&function->totals.self, frame->self);
	if (function->outermost == frame)
		durations_add(&function->totals.total,
			      recorder->thread->totals.profiled - frame->start);
}

static void pop_to(struct recorder *recorder, const struct frame *survivor)
{
	while (recorder->top > survivor)
		pop(recorder);
	if (recorder->waiting > survivor)
		SET(recorder->waiting, NULL);
}

// Without word of a jump, the time since the last hook goes to the function that ran then.
static void unwind_to(struct recorder *recorder, const struct frame *survivor, uint64_t now)
{
	bool jumped = recorder_attended(recorder, ATTEND_JUMP);

	if (!jumped)
		charge(recorder, now);
	if (recorder->top > survivor) {
		ADD(recorder->thread->totals.unwinds, 1);
		pop_to(recorder, survivor);
	}
	if (jumped)
		charge(recorder, now);
}

// A signal handler may count these too, so the addition is one instruction.
static void count_left_out(uint64_t *counter)
{
	__atomic_fetch_add(counter, 1, __ATOMIC_RELAXED);
}

// Says whether the tables grew.
static bool enter_from_top(struct recorder *recorder, struct call call)
{
	if (recorder->top == recorder->last_frame) {
		count_left_out(&recorder->thread->totals.overflows);
		count_left_out(&recorder->missed[LIMIT_FRAMES]);
		return false;
	}
	struct arc *known = recorder_find_arc(recorder, call.address);
	struct arc *arc = known;
	struct function *function =
		known ? known->callee : recorder_add_call(recorder, call.address, &arc);

	if (arc)
		ADD(arc->count, 1);
	if (is_inlined_in(recorder->top, call))
		call.hook_site = recorder->top->call.hook_site;
	push(recorder, call, function);
	return arc != known;
}

static void leave(struct recorder *recorder, struct call call, uint64_t now)
{
	struct frame *frame = recorder->top;

	if (!is_exit_of(frame, call))
		frame = find_returning(recorder, call);
	if (frame) {
		unwind_to(recorder, frame, now);
		pop_to(recorder, frame - 1);
	}
}

static void defer(struct recorder *recorder, struct call call, bool entering)
{
	uint32_t index = __atomic_fetch_add(&recorder->deferred_count, 1, __ATOMIC_RELAXED);

	if (index < DEFERRED_LIMIT)
		recorder->deferred[index] = (struct deferred){ call, ticks_now(), entering };
	else if (entering)
		count_left_out(&recorder->thread->totals.overflows);
	recorder_attend(recorder, ATTEND_DEFERRED);
}

static void replay_deferred(struct recorder *recorder)
{
	uint32_t count = GET(recorder->deferred_count);
	uint32_t done = 0;

	do {
		for (; done < count && done < DEFERRED_LIMIT; done++) {
			struct deferred event = recorder->deferred[done];

			recorder->deferred[done].call.address = 0;
			if (!event.call.address)
				continue;
			if (event.entering) {
				charge(recorder, event.time);
				enter_from_top(recorder, event.call);
			} else {
				leave(recorder, event.call, event.time);
			}
		}
	} while (!__atomic_compare_exchange_n(&recorder->deferred_count, &count, 0, false,
					      __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST));
}

// Returns the time.
static uint64_t catch_up(struct recorder *recorder)
{
	uint64_t now = ticks_now();

	if (recorder_attended(recorder, ATTEND_DEFERRED))
		replay_deferred(recorder);
	if (recorder_attended(recorder, ATTEND_UNLOAD))
		recorder_retire_unloaded(recorder);
	if (!recorder->suspensions && !recorder->waiting)
		recorder_attended(recorder, ATTEND_WAIT);
	return now;
}

// A hook that is busy further down the stack was abandoned by a handler's longjmp.
static bool interrupts_hook(const struct recorder *recorder, uintptr_t sp)
{
	return sp + SIGNAL_FRAME_SIZE < GET(recorder->busy);
}

// It takes the call's fields one by one, so that the hooks can jump to it.
static __attribute__((noinline)) void hook_slowly(uintptr_t address, uintptr_t return_address,
						  uintptr_t sp, uintptr_t hook_site, bool entering)
{
	struct call call = { address, return_address, sp, hook_site };
	struct recorder *recorder = own_recorder;

	if (!recorder && (!entering || !(recorder = threads_adopt())))
		return;
	if (is_on_other_stack(recorder, call)) {
		if (entering)
			count_left_out(&recorder->thread->totals.rejected);
		return;
	}
	if (interrupts_hook(recorder, sp)) {
		defer(recorder, call, entering);
		return;
	}
	set_busy(recorder, sp);
	uint64_t now = catch_up(recorder);
	if (entering) {
		unwind_to(recorder, find_caller(recorder, call), now);
		if (enter_from_top(recorder, call))
			charge_overhead(recorder);
	} else {
		leave(recorder, call, now);
	}
	set_busy(recorder, 0);
}

// Takes the recorder if nothing unusual is going on.
HOT bool begin_quickly(struct recorder *recorder, uintptr_t sp)
{
	if (UNLIKELY(!recorder || GET(recorder->busy) | GET(recorder->attention)))
		return false;
	set_busy(recorder, sp);
	return true;
}

void __cyg_profile_func_enter(void *function, void *return_address)
{
	struct call call = THIS_CALL(function, return_address);
	struct recorder *recorder = own_recorder;

	if (begin_quickly(recorder, call.sp)) {
		const struct frame *top = recorder->top;
		struct arc *arc = recorder_find_arc(recorder, call.address);
		bool inlined = is_inlined_in(top, call);

		if (!UNLIKELY(!arc || top == recorder->last_frame ||
			      call.sp < recorder->stack_low ||
			      !(inlined || is_called_by(top, call)))) {
			if (inlined)
				call.hook_site = top->call.hook_site;
			charge_work(recorder, counter_read());
			ADD(arc->count, 1);
			push(recorder, call, arc->callee);
			set_busy(recorder, 0);
			return;
		}
		set_busy(recorder, 0);
	}
	hook_slowly(call.address, call.return_address, call.sp, call.hook_site, true);
}

void __cyg_profile_func_exit(void *function, void *return_address)
{
	struct call call = THIS_CALL(function, return_address);
	struct recorder *recorder = own_recorder;

	if (begin_quickly(recorder, call.sp)) {
		if (!UNLIKELY(!is_exit_of(recorder->top, call))) {
			charge_work(recorder, counter_read());
			pop(recorder);
			set_busy(recorder, 0);
			return;
		}
		set_busy(recorder, 0);
	}
	hook_slowly(call.address, call.return_address, call.sp, call.hook_site, false);
}

static struct recorder *hold_at(uintptr_t sp)
{
	struct recorder *recorder = own_recorder;

	if (!recorder || GET(recorder->busy))
		return NULL;
	set_busy(recorder, sp);
	uint64_t now = catch_up(recorder);
	// After a jump, only the next hook can tell which function is running.
	if (!(GET(recorder->attention) & ATTEND_JUMP))
		charge(recorder, now);
	return recorder;
}

struct recorder *hooks_hold(void)
{
	// No depth of stack makes this one look abandoned.
	return hold_at(UINTPTR_MAX);
}

void hooks_release(struct recorder *recorder)
{
	if (!recorder)
		return;
	charge_overhead(recorder);
	set_busy(recorder, 0);
}

void hooks_close_frames(void)
{
	struct recorder *recorder = own_recorder;

	if (!recorder)
		return;
	set_busy(recorder, UINTPTR_MAX);
	charge(recorder, catch_up(recorder));
	pop_to(recorder, recorder->frames);
	SET(recorder->waiting, NULL);
	SET(recorder->suspensions, 0);
	set_busy(recorder, 0);
}

// Holds the recorder before the thread falls asleep or wakes, with all time so far charged.
static struct recorder *hold_for_wait(void)
{
	struct recorder *recorder = hold_at(CALLER_SP());

	if (!recorder)
		return NULL;
	if (GET(recorder->attention) & ATTEND_JUMP) {
		const struct frame *survivor = recorder->top;
		uintptr_t sp = CALLER_SP();

		while (sp < recorder->stack_high && survivor->call.sp < sp)
			survivor--;
		unwind_to(recorder, survivor, ticks_now());
	}
	recorder_attend(recorder, ATTEND_WAIT);
	return recorder;
}

struct frame *hooks_begin_wait(void)
{
	struct recorder *recorder = hold_for_wait();

	if (!recorder)
		return NULL;
	struct frame *outer = recorder->waiting;
	SET(recorder->waiting, recorder->top);
	set_busy(recorder, 0);
	return outer;
}

void hooks_end_wait(struct frame *outer)
{
	struct recorder *recorder = hold_for_wait();

	if (!recorder)
		return;
	SET(recorder->waiting, outer);
	set_busy(recorder, 0);
}

void hooks_note_jump(void)
{
	struct recorder *recorder = hold_at(CALLER_SP());

	if (!recorder)
		return;
	SET(recorder->waiting, NULL);
	recorder_attend(recorder, ATTEND_JUMP);
	set_busy(recorder, 0);
}

void optrace_suspend(void)
{
	struct recorder *recorder = hold_for_wait();

	if (!recorder)
		return;
	ADD(recorder->suspensions, 1);
	set_busy(recorder, 0);
}

void optrace_resume(void)
{
	struct recorder *recorder = hold_for_wait();

	if (!recorder)
		return;
	SET(recorder->suspensions, excess(recorder->suspensions, 1));
	set_busy(recorder, 0);
}
