// A library whose `run` spends its time in the function that WORK names.
#include "timed.h"

#ifndef WORK
#define WORK plugin_work
#endif

TIMED(WORK)

// Local, so that stripping leaves the exported function above as the nearest symbol.
static TIMED(hidden_work)

	void run(long milliseconds)
{
	WORK(milliseconds);
}

void run_hidden(long milliseconds)
{
	hidden_work(milliseconds);
}
