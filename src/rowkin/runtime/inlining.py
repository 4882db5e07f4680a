"""How a kernel is cut into named steps at no cost in speed."""

from numba import njit

# For the steps of a hot loop, which must allocate nothing. LLVM inlines them, and they do not count
# references to their arrays, which would cost more than the work that they do.
inlined = njit(nogil=True, forceinline=True, _nrt=False, no_cpython_wrapper=True)
