"""The environment of a process that trains or times a network."""

# Otherwise glibc hands large tensors back to the kernel after every step, and faults them in again.
KEEP_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(2**30), "MALLOC_TRIM_THRESHOLD_": str(2**32)}
