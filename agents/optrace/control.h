// Dumps, resets and the events of a process's life. These take turns under a lock that the hooks
// never touch. All keep errno.
#pragma once

// The last dump of a process that is about to end.
void control_exiting(void);
// The flush before an exec, which may yet fail.
void control_executing(void);
// Call it before and after a dlclose().
void control_check_modules(void);
