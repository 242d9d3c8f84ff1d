"""Is the number honestly measured?"""
