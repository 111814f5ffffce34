AC_PREREQ([2.69])
AC_INIT([opscope], [1.0])
AC_CONFIG_SRCDIR([libop/base/format.h])
AC_CONFIG_AUX_DIR([.autotools])
AC_CONFIG_MACRO_DIRS([.autotools])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AC_USE_SYSTEM_EXTENSIONS
AC_SYS_LARGEFILE
AC_PROG_LN_S
: ${AR_FLAGS=cr}
AM_PROG_AR
LT_INIT([disable-static])
AC_CANONICAL_HOST

# OP_NEED(VARIABLE, HEADER, FUNCTION, LIBRARIES, PACKAGE)
# Sets VARIABLE_LIBS, or notes the Debian package, so that one run names all that are missing.
missing=
AC_DEFUN([OP_NEED], [
	found=no
	AC_CHECK_HEADER([$2], [
		saved_LIBS=$LIBS
		LIBS="$4 $LIBS"
		AC_CHECK_FUNC([$3], [found=yes])
		LIBS=$saved_LIBS])
	AS_IF([test $found = no], [missing="$missing $5"])
	AC_SUBST([$1_LIBS], ["$4"])])

OP_NEED([ELF], [libelf.h], [elf_begin], [-lelf], [libelf-dev])
OP_NEED([DW], [elfutils/libdw.h], [dwarf_getcfi_elf], [-ldw], [libdw-dev])
OP_NEED([OPCODES], [dis-asm.h], [disassembler], [-lopcodes -lbfd], [binutils-dev])
OP_NEED([IBERTY], [libiberty/demangle.h], [cplus_demangle], [-liberty], [libiberty-dev])
OP_NEED([POPT], [popt.h], [poptGetContext], [-lpopt], [libpopt-dev])
OP_NEED([PFM], [perfmon/pfmlib.h], [pfm_initialize], [-lpfm], [libpfm4-dev])
OP_NEED([ZSTD], [zstd.h], [ZSTD_compressCCtx], [-lzstd], [libzstd-dev])
OP_NEED([LZMA], [lzma.h], [lzma_stream_decoder], [-llzma], [liblzma-dev])
OP_NEED([ZLIB], [zlib.h], [inflate], [-lz], [zlib1g-dev])
OP_NEED([ZIP], [zip.h], [zip_fdopen], [-lzip], [libzip-dev])
OP_NEED([PROTOBUF], [protobuf-c/protobuf-c.h], [protobuf_c_message_pack], [-lprotobuf-c],
	[libprotobuf-c-dev])
AC_CHECK_PROG([PROTOC_C], [protoc-c], [protoc-c])
AS_IF([test -z "$PROTOC_C"], [missing="$missing protobuf-c-compiler"])
AC_CHECK_HEADER([xxhash.h], [], [missing="$missing libxxhash-dev"])

AC_ARG_WITH([debuginfod], [AS_HELP_STRING([--without-debuginfod],
	[never ask debuginfod servers (default: do, if libdebuginfod-dev is installed)])])
AS_IF([test "$with_debuginfod" != no], [AC_CHECK_HEADERS([elfutils/debuginfod.h], [],
	[test "$with_debuginfod" != yes || missing="$missing libdebuginfod-dev"])])
AC_SEARCH_LIBS([dlopen], [dl])

AC_ARG_WITH([libcurl], [AS_HELP_STRING([--without-libcurl],
	[leave out opcontrol --push (default: build it, if libcurl 7.77 or later is installed)])])
have_libcurl=0
AS_IF([test "$with_libcurl" != no], [AC_CHECK_DECL([CURLOPT_CAINFO_BLOB], [have_libcurl=1],
	[test "$with_libcurl" != yes || missing="$missing libcurl4-openssl-dev"],
	[[#include <curl/curl.h>]])])
AC_DEFINE_UNQUOTED([HAVE_LIBCURL], [$have_libcurl], [1 if oppush is built, else 0.])
AM_CONDITIONAL([LIBCURL], [test $have_libcurl = 1])

AC_ARG_WITH([java], [AS_HELP_STRING([--with-java=DIR],
	[the JDK whose headers build the agent (default: JAVA_HOME, else that of javac)])],
	[], [with_java=$JAVA_HOME])
AS_IF([test ! -f "$with_java/include/jvmti.h" && javac=`command -v javac`],
	[javac=`readlink -f "$javac"`; with_java=${javac%/bin/javac}])
AS_IF([test -f "$with_java/include/jvmti.h"], [], [missing="$missing default-jdk-headless"])
AC_SUBST([JNI_CPPFLAGS], ["-isystem $with_java/include -isystem $with_java/include/linux"])

AS_IF([test -n "$missing"], [AC_MSG_ERROR([missing dependencies. On Debian or Ubuntu, run:
  apt-get install$missing])])

AC_MSG_CHECKING([whether init_disassemble_info takes a styled printer])
AC_COMPILE_IFELSE([AC_LANG_PROGRAM([[#include <dis-asm.h>]], [[init_disassemble_info(0, 0, 0, 0);]])],
	[styled=yes
	AC_DEFINE([HAVE_STYLED_DISASSEMBLY], [1], [init_disassemble_info takes four arguments.])],
	[styled=no])
AC_MSG_RESULT([$styled])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [make compiler warnings errors])])
AC_ARG_ENABLE([asan], [AS_HELP_STRING([--enable-asan], [build with AddressSanitizer])])
AC_ARG_ENABLE([ubsan], [AS_HELP_STRING([--enable-ubsan], [build with UndefinedBehaviorSanitizer])])
WARNING_CFLAGS="-Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla"
AS_IF([test "$enable_werror" = yes], [WARNING_CFLAGS="$WARNING_CFLAGS -Werror"])
AS_IF([test "$enable_asan" = yes], [SANITIZER_CFLAGS="-fsanitize=address -fno-omit-frame-pointer"])
AS_IF([test "$enable_ubsan" = yes],
	[SANITIZER_CFLAGS="$SANITIZER_CFLAGS -fsanitize=undefined -fno-sanitize-recover=undefined"])
AC_ARG_ENABLE([fuzzer], [AS_HELP_STRING([--enable-fuzzer],
	[link the fuzz targets with libFuzzer (needs CC=clang and --enable-asan)])])
AS_IF([test "$enable_fuzzer" = yes], [
	runtime=`$CC -print-runtime-dir 2>/dev/null`
	runtime=`ls "$runtime/libclang_rt.fuzzer_no_main-$host_cpu.a" \
		"$runtime/libclang_rt.fuzzer_no_main.a" 2>/dev/null | head -n 1`
	AS_IF([test -z "$runtime" || test "$enable_asan" != yes], [AC_MSG_ERROR(
		[--enable-fuzzer needs CC=clang, --enable-asan and the package libclang-rt-dev])])
	SANITIZER_CFLAGS="$SANITIZER_CFLAGS -fsanitize=fuzzer-no-link"
	AC_SUBST([FUZZER_LIBS], ["$runtime -lstdc++"])])
AM_CONDITIONAL([FUZZER], [test "$enable_fuzzer" = yes])
AC_SUBST([WARNING_CFLAGS])
AC_SUBST([SANITIZER_CFLAGS])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
