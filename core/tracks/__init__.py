"""Storm tracks: the types, the archives and the operations on them."""
