"""`local_sa`, whose slots each work in a frame of their own. Lengths are in object sizes, unless they say pixels."""
