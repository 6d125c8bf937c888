"""Four more reasoners. Each turns a set of objects, whose last two features are their position, into one vector."""
