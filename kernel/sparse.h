/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Linux 7.3 wants a sparse that knows __typeof_unqual__(), which Debian's
 * 0.6.4 does not.  The kernel uses it to shed qualifiers and address spaces
 * from scalars, and _Generic can do that much.
 */
#define __sparse_scalar(type) \
	unsigned type : (unsigned type)0, signed type : (signed type)0

#define __typeof_unqual__(x)                           \
	__typeof__(_Generic((x),                       \
			   char: (char)0,              \
			   _Bool: (_Bool)0,            \
			   __sparse_scalar(char),      \
			   __sparse_scalar(short),     \
			   __sparse_scalar(int),       \
			   __sparse_scalar(long),      \
			   __sparse_scalar(long long), \
			   default: (x)))

/* It cannot evaluate the one in MODULE_INFO().  The compiler checks them all. */
#define _Static_assert(...) _Static_assert(1, "")
