"""Answers queries from one generation."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from fashion_index.encoding import match
from fashion_index.encoding.arrays import Array
from fashion_index.encoding.blas import one_thread
from fashion_index.encoding.memory import Recollection, resemblance
from fashion_index.labels import BOTTOM, ROLES, STYLES, TOP
from fashion_index.records import Match, Matches, Remembered
from fashion_index.retrieval.columns import Columns
from fashion_index.retrieval.diversity import DEPTH, diversify, one_per_product
from fashion_index.retrieval.query import Query
from fashion_index.retrieval.request import Request
from fashion_index.retrieval.score import probe_parts, score, signals
from fashion_index.retrieval.search import Candidates, gather
from fashion_index.store.filters import AGES, GENDERS, Filter
from fashion_index.store.generation import Generation

REASONS = 3
OTHER_ROLE = 0.15  # off the likeness. Not a filter, since a role told from a picture may be wrong
SPARE = 8  # suiting products gathered for each place, since a probe only approximates the score


class Stylist:
    def __init__(self, generation: Generation) -> None:
        self.generation, self._model, self._garments = generation, generation.model, generation.garments

    @one_thread()
    def recommend(self, query: Query, request: Request) -> Matches:
        """The garments that complete `query`'s outfit, best first."""
        recalled, styled = self.recall(query), self._styled(query, request)
        allowed = self.shop_sense(query, request)
        partners = (self.generation.ids[row] for row in styled)
        ids = [id for id in partners if allowed.only is None or id in allowed.only]
        candidates = gather(
            self.generation,
            "match",
            self._model.weights.probes.T @ probe_parts(query.garment.match[0], recalled),
            allowed,
            request,
            judge=lambda rows: self.judge(query, rows),
            enough=lambda rows: len(np.unique(self.generation.product[rows])) >= SPARE * request.k,
            narrower=[] if allowed.impossible else [replace(allowed, only=ids), *self._own_range(query, request)],
        )
        scores = self.score(query, recalled, candidates.rows, request)
        scores += request.settings.stylists * np.isin(candidates.rows, list(styled))
        chosen = self.choose(candidates.rows, scores, candidates.styles, request)
        rows = candidates.rows[chosen]
        reasons = [styled.get(row, alike) for row, alike in zip(rows, self._reasons(recalled, rows), strict=True)]
        matches = self._matches(candidates, scores, chosen, reasons)
        matches.note = candidates.why_short(
            len(chosen), request, f"{ROLES[_other_half(query)]}s in stock", self.generation
        )
        return matches

    def similar(self, query: Query, request: Request) -> Matches:
        """The garments nearest to `query` for the Siamese encoder. A style or event is asked of each alone."""
        own = [] if query.row is None else [self.generation.ids[query.row]]
        candidates = gather(
            self.generation,
            "siamese",
            query.garment.siamese,
            self.generation.filter(request.where, exclude=[*request.exclude, *own]),
            request,
            judge=lambda rows: (self._garments.styles[rows], self._garments.events[rows]),
            enough=lambda rows: len(rows) >= request.k,
        )
        scores = self._garments.siamese[candidates.rows] @ query.garment.siamese[0]
        scores -= OTHER_ROLE * (self._garments.role[candidates.rows] != query.role)
        chosen = self._varied(candidates.rows, scores, candidates.styles, np.argsort(-scores, kind="stable"), request)
        matches = self._matches(candidates, scores, chosen, [[] for _ in chosen])
        matches.note = candidates.why_short(len(chosen), request, "items", self.generation)
        return matches

    def recall(self, query: Query) -> Recollection:
        return self._model.memory.read(query.garment.match[0, match.LOOK], query.role)

    def score(self, query: Query, recalled: Recollection, rows: Array, request: Request) -> Array:
        seen = signals(query.garment.match[0], query.role, recalled, self._garments.match[rows])
        shared = self._columns.signals(query.row, rows, self._model.weights.agreement)
        learned = score(np.hstack([seen, shared]), self._model.weights)
        return learned - request.settings.other_range * self._ranges.differ(query.row, rows)

    def judge(self, query: Query, rows: Array) -> tuple[Array, Array]:
        """The style and event probabilities of `query` worn with each of `rows`."""
        styles = query.garment.style_vector.repeat(len(rows), 0), self._garments.style_vector[rows]
        events = query.garment.event_vector.repeat(len(rows), 0), self._garments.event_vector[rows]
        top, bottom = (0, 1) if query.role == TOP else (1, 0)
        return self._model.classify_outfits(styles[top], styles[bottom], events[top], events[bottom])

    def shop_sense(self, query: Query, request: Request) -> Filter:
        gender, age = (0, 0) if query.row is None else self.generation.audience[query.row]
        return self.generation.filter(
            request.where,
            role=ROLES[_other_half(query)],
            in_stock_only=True,
            audience=(GENDERS[gender], AGES[age]),
            exclude=request.exclude,
        )

    def choose(self, rows: Array, scores: Array, styles: Array, request: Request) -> Array:
        """The positions of the k to show, one for each product."""
        return self._varied(rows, scores, styles, one_per_product(scores, self.generation.product[rows]), request)

    def _own_range(self, query: Query, request: Request) -> list[Filter]:
        """The filter for the garment's own collection or the like, unless the request has settled that."""
        names, where = self._model.weights.ranges.tolist(), request.where or {}
        cells = self.generation.items([query.row])[0].attributes if names and query.row is not None else {}
        own = {name: cells[name] for name in names if name in cells and name not in where}
        return [self.shop_sense(query, replace(request, where={**where, **own}))] if own else []

    def _styled(self, query: Query, request: Request) -> dict[int, list[Remembered]]:
        """The rows that the training outfits put with this very garment, each with that outfit."""
        if query.row is None or not request.settings.stylists:
            return {}
        own, styled = self.generation.ids[query.row], {}
        for partner in self._model.worn_with(own, query.role):
            if (row := self.generation.row_of(partner)) is not None:
                top, bottom = (own, partner) if query.role == TOP else (partner, own)
                styled[row] = [Remembered(top=top, bottom=bottom, share=1)]
        return styled

    def _varied(self, rows: Array, scores: Array, styles: Array, ranked: Array, request: Request) -> Array:
        ranked = ranked[: DEPTH * request.k]
        looks, styles = self._garments.siamese[rows[ranked]], styles[ranked].argmax(1)
        return np.asarray(ranked[diversify(scores[ranked], looks, styles, k=request.k, weight=request.diversity)])

    def _reasons(self, recalled: Recollection, rows: Array) -> list[list[Remembered]]:
        support = resemblance(self._garments.match[rows, match.LOOK], recalled.partners)[1] * recalled.attention
        strongest = np.argsort(-support, axis=1)[:, :REASONS]
        shares = np.take_along_axis(support, strongest, 1) / support.sum(1, keepdims=True)
        return [
            [Remembered(top=top, bottom=bottom, share=share) for (top, bottom), share in zip(ids, parts, strict=True)]
            for ids, parts in zip(
                self._model.memory.ids[recalled.slots[strongest]].tolist(), shares.tolist(), strict=True
            )
        ]

    def _matches(
        self, candidates: Candidates, scores: Array, chosen: Array, reasons: list[list[Remembered]]
    ) -> Matches:
        items, events = self.generation.items(candidates.rows[chosen]), self._model.manifest.events
        return Matches(
            Match(
                item=item,
                score=float(scores[at]),
                styles=dict(zip(STYLES, candidates.styles[at].tolist(), strict=True)),
                events=dict(zip(events, candidates.events[at].tolist(), strict=True)),
                because=because,
            )
            for item, at, because in zip(items, chosen, reasons, strict=True)
        )

    @cached_property
    def _columns(self) -> Columns:
        return self._read_columns(self._model.weights.columns.tolist())

    @cached_property
    def _ranges(self) -> Columns:
        return self._read_columns(self._model.weights.ranges.tolist())

    def _read_columns(self, names: list[str]) -> Columns:
        """A column that the model learned from and tonight's feed lacks is taken as empty."""
        generation = self.generation
        cells = [generation.column(name) if name in generation.fields else [None] * len(generation) for name in names]
        return Columns(cells, len(generation))


def _other_half(query: Query) -> int:
    return TOP if query.role == BOTTOM else BOTTOM
