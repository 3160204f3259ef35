"""Records what goes into and comes out of each layer, and can put other values in their place."""

import math
from collections import Counter
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

import numpy as np

from tribench.interface import Array, Runtime
from tribench.own_models import Dropout, Point
from tribench_shared.own_model.access import Access, Part, replaced

MARK = "tribench_part"  # an attribute with the part's number; Flax copies layers as it runs
STAND_IN = 1.25  # a factor, since that passes through a ReLU or a reshape just as a mask does


class Watcher:
    """For one pass, or one step."""

    def __init__(
        self,
        access: Access,
        runtime: Runtime,
        parts: list[Part],
        given: dict[Point, Array] | None = None,  # None where no values are wanted
        scaled: tuple[int, ...] = (),  # the dropouts, by their number, that get the stand-in
    ) -> None:
        self.access, self.runtime, self.parts, self.scaled = access, runtime, parts, scaled
        self.given, self.keeps_values = given or {}, given is not None
        self.calls: list[tuple[str, int]] = []
        self.counts: Counter[str] = Counter()
        self.tensors: list[Any] = []  # they leave autodiff together, and are then read
        self.points: dict[Point, tuple[int, list[int]]] = {}  # a tensor's number and its axes
        self.dropouts: list[Dropout] = []
        self.dropped: list[tuple[Dropout, int, tuple[int, ...]]] = []  # its input, and shared axes
        self.is_inside_a_part = False

    def watching(self) -> AbstractContextManager[None]:
        self.outermost, method = self.access.tracing_state(), self.access.FORWARD
        classes = {part.stock_class for part in self.parts}
        return replaced([(each, method, self._watched(getattr(each, method))) for each in classes])

    def on_dropout(
        self, rate: float, tensor: Any, kind: str = "plain", shared: tuple[int, ...] = ()
    ) -> float:
        if self.is_inside_a_part:
            return 1.0
        shape = () if tensor is None else tuple(tensor.shape)
        if (together := math.prod(shape[axis] for axis in shared)) > 1:
            kind = f"{'spatial' if kind == 'plain' else kind} (one draw for {together} values)"
        after = self.calls[-1][0] if self.calls else None
        self.dropouts.append(Dropout(float(rate), after, kind, shape=shape))
        if tensor is not None and self._can_keep():
            self.dropped.append((self.dropouts[-1], self._keep(tensor), shared))
        return STAND_IN if len(self.dropouts) - 1 in self.scaled else 1.0

    def results(self, tensors: list[Any]) -> tuple[dict[Point, Array], list[Dropout]]:
        arrays = list(map(self.runtime.to_numpy, tensors))
        values = {point: arrays[i].transpose(axes) for point, (i, axes) in self.points.items()}
        for dropout, i, shared in self.dropped:
            dropout.fingerprint = float(np.linalg.norm(arrays[i].clip(0).sum(axis=shared)))
        return values, self.dropouts

    def _watched(self, method: Callable[..., Any]) -> Callable[..., Any]:
        def watched(layer: Any, *arguments: Any, **options: Any) -> Any:
            if self.is_inside_a_part or not hasattr(layer, MARK):
                return method(layer, *arguments, **options)
            part = self.parts[getattr(layer, MARK)]
            self._note_call(part, layer, options)
            self.is_inside_a_part = True
            try:
                if part.is_compared and self._can_keep():
                    return self._call(part, method, layer, arguments, options)
                return method(layer, *arguments, **options)
            finally:
                self.is_inside_a_part = False

        return watched

    def _note_call(self, part: Part, layer: Any, options: dict[str, Any]) -> None:
        for i, each in enumerate(part.layers):
            if i and part.dropout_between and layer.training and not each.options["reversed"]:
                self.on_dropout(part.dropout_between, None)
            self.calls.append((each.name, self.counts[each.name]))
            self.counts[each.name] += 1
        name, call = self.calls[-1]
        for kind, rate in part.dropouts.items():
            if rate and call == 0 and self.access.is_training(layer, options):
                self.dropouts.append(Dropout(float(rate), name, kind, is_within=True))

    def _call(
        self, part: Part, method: Any, layer: Any, arguments: tuple[Any, ...], options: Any
    ) -> Any:
        name, call = self.calls[-1]
        x = next(iter(arguments or options.values()))
        new_x = self._see(part, Point(name, call, "input"), x)
        arguments = tuple(new_x if each is x else each for each in arguments)  # attention has three
        options = {key: new_x if each is x else each for key, each in options.items()}
        with self.access.opened(layer) as finish:
            result = method(layer, *arguments, **options)
        if not isinstance(result, tuple | list):
            return finish(self._see(part, Point(name, call, "output"), result))
        results = list(result)
        seen = self._see(part, Point(name, call, "output"), results[part.output])
        results[part.output] = finish(seen)
        return tuple(results)

    def _see(self, part: Part, point: Point, tensor: Any) -> Any:
        if not hasattr(tensor, "shape"):  # a packed sequence
            return tensor
        axes = list(range(len(tensor.shape)))
        if part.channels_first and len(axes) > 2:
            axes.append(axes.pop(1))
        elif part.time_first and len(axes) > 2:
            axes[:2] = 1, 0
        self.points[point] = self._keep(tensor), axes
        if point not in self.given:
            return tensor
        given = np.ascontiguousarray(self.given[point].transpose(np.argsort(axes)))
        # The given value, with the gradient of the model's own.
        return self.runtime.to_device(given) + (tensor - self.access.constant(tensor))

    def _can_keep(self) -> bool:
        return self.keeps_values and self.access.tracing_state() == self.outermost

    def _keep(self, tensor: Any) -> int:
        self.tensors.append(self.access.constant(tensor))
        return len(self.tensors) - 1
