from ._library import Library, SeedParameter

LIBRARY = Library(
    "TensorFlow",
    seed_parameters=(SeedParameter("tensorflow", "random.set_seed", "seed"),),
    thread_variables=("TF_NUM_INTRAOP_THREADS",),
)
