from ._library import Library

LIBRARY = Library(
    "NumPy",
    thread_variables=("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"),
    older_processors={"AVX2": {"OPENBLAS_CORETYPE": "Haswell"}, "SSE4": {"OPENBLAS_CORETYPE": "Nehalem"}},
)
