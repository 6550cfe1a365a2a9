"""A filtered Qdrant search that widens until enough candidates suit the request."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from fashion_index.encoding.arrays import Array
from fashion_index.errors import near_misses
from fashion_index.retrieval.request import Request
from fashion_index.store.filters import Filter
from fashion_index.store.generation import Generation
from fashion_index.store.points import Searched

Judge = Callable[[Array], tuple[Array, Array]]


@dataclass(frozen=True)
class Candidates:
    """Those that suit, with the style and event probabilities that they were judged by."""

    rows: Array
    styles: Array
    events: Array
    judged: int
    exhausted: bool
    """Whether every item that passes the filter was judged."""

    def why_short(self, found: int, request: Request, kind: str, generation: Generation) -> str | None:
        if found >= request.k:
            return None
        among = f"{self.judged:,} {kind} " + ("pass the filters" if self.exhausted else "were tried (query.budget)")
        reasons = [among]
        if request.wish:
            reasons.append(f"{len(self.rows):,} of them suit {request.wish}")
        if found < len(self.rows):
            reasons.append(f"those are {found:,} different products")
        hints = [] if self.judged else _unknown_values(request, generation)
        return " ".join([f"Found {found:,} of {request.k:,}: {'; '.join(reasons)}.", *hints])


def _unknown_values(request: Request, generation: Generation) -> Iterator[str]:
    for field, wanted in (request.where or {}).items():
        texts = [
            value for value in (wanted if isinstance(wanted, list | tuple) else [wanted]) if isinstance(value, str)
        ]
        if texts and (known := generation.texts(field)):
            yield from (
                f'No {field} is "{text}". {near_misses(text, known)}' for text in texts[:3] if text not in known
            )


def gather(
    generation: Generation,
    vector: Searched,
    probes: Array,
    filter: Filter,
    request: Request,
    judge: Judge,
    enough: Callable[[Array], bool],
    narrower: Sequence[Filter] = (),
) -> Candidates:
    """`judge` gives some rows' style and event probabilities, and `enough` says whether the suiting rows will do.

    `narrower` are parts of `filter` that the score favours in ways that no probe can see. Each is searched as well.
    """
    budget = max(request.settings.budget, 4 * request.k)
    limit = min(max(request.settings.candidates // len(probes), 2 * request.k), budget)
    judged, parts = np.empty(0, np.intp), []
    while True:
        found = generation.search(vector, probes, filter, limit)
        favoured = [rows for part in narrower for rows in generation.search(vector, probes, part, limit)]
        new = np.setdiff1d(np.concatenate([*found, *favoured]), judged)
        judged = np.concatenate([judged, new])
        styles, events = judge(new)
        suiting = request.suits(styles, events)
        parts.append((new[suiting], styles[suiting], events[suiting]))
        rows, styles, events = map(np.concatenate, zip(*parts, strict=True))
        exhausted = len(found[0]) < limit or limit >= len(generation)
        if exhausted or enough(rows) or limit * len(probes) >= budget:
            return Candidates(rows, styles, events, len(judged), exhausted)
        if limit * 4 * len(probes) < budget:
            limit *= 4
        else:  # the last round spends what is left on one probe, which then sees all of a small catalogue
            probes, limit = probes.mean(0, keepdims=True), budget
