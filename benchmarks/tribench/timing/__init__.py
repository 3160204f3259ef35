"""How a time is taken, and how sure one can be of it."""
