// The parts of JVMPI that libjprof uses. No current JDK has a header for it.
#pragma once

#include <jni.h>

enum {
	JVMPI_VERSION = 0x10000001,
	JVMPI_REQUESTED = 0x10000000, // set in the type of an event that the agent asked for
};

enum jvmpi_event_type {
	JVMPI_CODE_LOAD = 7,
	JVMPI_CODE_UNLOAD = 8,
	JVMPI_CLASS_LOAD = 42,
	JVMPI_CLASS_UNLOAD = 43,
	JVMPI_SHUTDOWN = 47,
};

struct jvmpi_method {
	const char *name;
	const char *signature;
	jint first_line;
	jint last_line;
	jmethodID id;
};

struct jvmpi_class {
	const char *name; // with dots or with slashes
	const char *source; // may be NULL
	jint interface_count;
	jint method_count;
	const struct jvmpi_method *methods;
	jint static_count;
	const void *statics;
	jint field_count;
	const void *fields;
	void *id;
};

struct jvmpi_line {
	jint offset; // where its code starts
	jint line;
};

struct jvmpi_code {
	jmethodID method;
	const void *address;
	jint size;
	jint line_count;
	const struct jvmpi_line *lines;
};

struct jvmpi_event {
	jint type;
	JNIEnv *thread;
	union {
		struct jvmpi_class class;
		struct jvmpi_code code;
		void *unloaded_class;
		jmethodID unloaded_method;
	};
};

// The start of the JVM's table. Its functions return 0 for success.
struct jvmpi {
	jint version;
	void (*notify)(const struct jvmpi_event *event); // the agent fills this in
	jint (*enable)(jint type, void *argument);
	jint (*disable)(jint type, void *argument);
	jint (*request)(jint type, void *argument);
	void (*unused[16])(void);
	void (*disable_gc)(void);
	void (*enable_gc)(void);
	void (*also_unused[2])(void);
	void *(*class_of)(jmethodID method); // only while the collector is disabled
};
