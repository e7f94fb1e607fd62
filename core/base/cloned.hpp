#pragma once

// Compiles a function twice, and picks the copy with AVX2 and BMI when the program starts on a
// processor that has them. Both copies do the same operations in the same order, so they give the
// same bits. Builds with a sanitizer, which cannot start so early, have the plain copy alone, and
// so test it.

#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_ADDRESS__) && \
    !defined(__SANITIZE_THREAD__)
#define CLICKODDS_CLONED [[gnu::target_clones("arch=x86-64-v3", "default"), gnu::flatten]]
#else
#define CLICKODDS_CLONED
#endif
