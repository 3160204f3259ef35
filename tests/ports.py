"""What the two files of tests of ports share."""

import tribench


def changed(source, *edits):
    """By pairs of old and new text. Where the old is empty, the new is added at the end."""
    for old, new in zip(edits[::2], edits[1::2], strict=True):
        assert old in source, old
        source = source.replace(old, new) if old else f"{source}\n{new}\n"
    return source


def checked(folder, **options):
    results = tribench.check(str(folder), device="cpu", **options)
    return {cell.implementation: cell for cell in results.cells}


def places(cell):
    refused = (each for each in cell.check.differences if not each.is_accepted)
    return [(each.place, each.where, each.name) for each in refused]
