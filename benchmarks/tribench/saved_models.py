"""What `train --save` writes: weights as .npz, and beside them the rest of a model as JSON."""

import io
import json
from dataclasses import asdict
from pathlib import Path
from typing import get_args
from zipfile import BadZipFile

import numpy as np

from tribench.errors import InputError
from tribench.interface import Weights
from tribench.predicting import Predictor
from tribench.tasks.encodings import Encoding, Windows

WEIGHTS, MODEL = "-weights.npz", "-model.json"  # the endings of the two files
FORMAT = 1
ENCODINGS = {kind.__name__: kind for kind in get_args(Encoding)}


def as_npz(weights: Weights) -> bytes:
    np.savez(archive := io.BytesIO(), allow_pickle=False, **weights)
    return archive.getvalue()


def as_json(predictor: Predictor) -> bytes:
    """All but the values of the weights."""
    document = {"format": FORMAT, **vars(predictor)}
    document["encode"] = {"kind": type(predictor.encode).__name__, **asdict(predictor.encode)}
    document["weights"] = {name: values.shape for name, values in predictor.weights.items()}
    return (json.dumps(document, indent=1) + "\n").encode()


def files_of(saved: Path) -> dict[str, tuple[Path, Path]]:
    """By each model's name. `saved` is a folder, or either file of one model."""
    if not saved.exists():
        raise InputError(f"there is no {saved}")
    if saved.is_dir():
        found = sorted(saved.glob(f"*{WEIGHTS}"))
    else:
        found = [saved] if saved.name.endswith((WEIGHTS, MODEL)) else []
    if not found:
        raise InputError(f"{saved} is neither a folder from `train --save` nor a *{WEIGHTS} in one")
    stems = {path.name.rpartition("-")[0]: path.parent for path in found}
    return {s: (folder / f"{s}{WEIGHTS}", folder / f"{s}{MODEL}") for s, folder in stems.items()}


def load_predictor(weights_file: Path, model_file: Path) -> Predictor:
    """Neither file can run code: there is no pickle."""
    if not model_file.exists():
        raise InputError(
            f"{model_file} is missing. Train again with --save; or, for a model of your own, load "
            "the weights into it"
        )
    try:
        document = json.loads(model_file.read_bytes())
        if document.pop("format") != FORMAT:
            raise ValueError("it is from a newer tribench")
        with np.load(weights_file, allow_pickle=False) as archive:
            weights = {name: values.astype(float) for name, values in archive.items()}
        if {name: list(w.shape) for name, w in weights.items()} != document.pop("weights"):
            raise ValueError("they are another model's weights")
        encode = ENCODINGS[document["encode"].pop("kind")](**document.pop("encode"))
        levels = {name: tuple(each) for name, each in document.pop("levels").items()}
        predictor = Predictor(**document, levels=levels, encode=encode, weights=weights)
        no_rows = np.empty((0,) if isinstance(encode, Windows) else (0, len(predictor.features)))
        predictor.outputs(no_rows)  # which uses every part, so that damage shows here
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"cannot read {error.filename}: {error.strerror}") from None
    except (ValueError, LookupError, TypeError, AttributeError, EOFError, BadZipFile) as error:
        cause = f"{type(error).__name__}: {str(error).partition('. ')[0]}"
        raise InputError(f"cannot load {weights_file} with its {MODEL[1:]} ({cause})") from None
    return predictor
