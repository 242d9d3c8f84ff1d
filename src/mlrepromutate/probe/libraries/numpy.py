from ._library import Library, SeedParameter

LIBRARY = Library(
    "NumPy",
    seed_parameters=(
        SeedParameter("numpy.random", "seed", "seed"),
        SeedParameter("numpy.random", "default_rng", "seed"),
        SeedParameter("numpy.random", "RandomState.__init__", "seed", 1),
        SeedParameter("numpy.random", "RandomState.seed", "seed", 1),
        SeedParameter("numpy.random", "SeedSequence.__init__", "entropy", 1),
        SeedParameter("numpy.random", "PCG64.__init__", "seed", 1),
        SeedParameter("numpy.random", "MT19937.__init__", "seed", 1),
        SeedParameter("numpy.random", "Philox.__init__", "seed", 1),
        SeedParameter("numpy.random", "SFC64.__init__", "seed", 1),
    ),
    thread_variables=("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"),
    older_processors={"AVX2": {"OPENBLAS_CORETYPE": "Haswell"}, "SSE4": {"OPENBLAS_CORETYPE": "Nehalem"}},
)
