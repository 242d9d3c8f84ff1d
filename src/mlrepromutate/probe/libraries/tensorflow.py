from ._library import KernelSwitch, Library, Remedy, SeedParameter

LIBRARY = Library(
    "TensorFlow",
    seed_parameters=(SeedParameter("tensorflow", "random.set_seed", "seed"),),
    kernel_switches=(KernelSwitch(("{module}.config.experimental.enable_op_determinism()",)),),
    thread_variables=("TF_NUM_INTRAOP_THREADS",),
    remedies=(
        Remedy(
            "unknown",
            "TensorFlow has a generator of its own. Call `tf.random.set_seed(...)` at the start, "
            "and `tf.config.experimental.enable_op_determinism()`.",
        ),
    ),
)
