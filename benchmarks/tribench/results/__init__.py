"""The results document: what it holds, what is derived from it, and how it is kept."""
