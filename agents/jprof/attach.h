// Life in a JVM that was running first: the agent logs while a recording lasts, then goes quiet.
#pragma once

// For VMDeath. Waits for an attach or its end that is under way, and allows no more.
void jprof_attach_forbid(void);
