"""`tribench grade`: the check of an exercise, for every file that a class has handed in."""
