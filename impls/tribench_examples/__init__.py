"""Folders that show how to check a model against its ports. `tribench new` copies them."""
