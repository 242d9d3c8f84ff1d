from ._library import Library

LIBRARY = Library("NumExpr", thread_variables=("NUMEXPR_NUM_THREADS",))
