// What operf and libjprof agree on. The agent's option text at an attach is a directory, as the
// JVM sees it. The log goes there, and lasts while the FIFO there is empty and has a writer.
#pragma once

#define OP_ATTACH_AGENT "libjprof.so"
#define OP_ATTACH_DIR_PREFIX ".opscope-attach-"
#define OP_ATTACH_LIFELINE "lifeline"
// If there is a symbolic link of this name, its text holds the options that say what to sample.
#define OP_ATTACH_EVENTS "events"

// Agent_OnAttach's result. A loaded agent outlives the operf that brought it, so these are fixed.
enum op_attach_result {
	OP_ATTACH_DONE = 0,
	OP_ATTACH_STARTED_WITH_AGENT = 101,
	OP_ATTACH_BUSY = 102,
	OP_ATTACH_NOT_LIVE = 103,
	OP_ATTACH_NO_EVENTS = 104,
	OP_ATTACH_NO_RESOURCES = 105,
};
