"""One user's scores. Rows that came with the request are folded in, and nothing is changed."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple, cast

import numpy as np

from socrec_spark.algebra.arrays.tables import NUMPY
from socrec_spark.algebra.arrays.vector_rows import split
from socrec_spark.algebra.memo import memoised
from socrec_spark.kernels import solving
from socrec_spark.kernels.arrays import Array, Csr
from socrec_spark.kernels.program import Program
from socrec_spark.kernels.rows import Rows
from socrec_spark.kernels.scoring import TopN
from socrec_spark.models.base import FRIENDS_TIER, MODEL_TIER
from socrec_spark.models.friends import SocialModel
from socrec_spark.models.query import Query, UserEquation
from socrec_spark.runtime.profile import UserProfile
from socrec_spark.runtime.rows import NO_EDGES, Row
from socrec_spark.runtime.scanners import ONLY_SOURCE
from socrec_spark.scoring.compiled import CompiledScorer, CompiledTier, pair_scores
from socrec_spark.scoring.ranker import Filler, Ranked, fill_lists

_APPLIES = np.ones(1, bool)


class Start(NamedTuple):
    """A program, and the user as its one source."""

    program: Program
    source: Array


class Request:
    def __init__(self, user: UserProfile) -> None:
        self.user, self._artefact = user, user.artefact

    def best(
        self, tiers: Iterable[CompiledTier], hidden: Csr, top: int
    ) -> tuple[Ranked, list[str]]:
        """The list, and the names of the tiers that its entries number."""
        names = []

        def best_in(tier: CompiledTier, _: Array) -> TopN:
            scanner = self.user.scanners.of(tier.scorer)
            start = self.start(tier.name, tier.scorer)
            return scanner.best(*start, hidden, tier.candidates, top, tier.floor)

        def fillers() -> Iterator[Filler]:
            for tier in filter(self.is_served_by, tiers):
                names.append(tier.name)
                yield _APPLIES, partial(best_in, tier)

        return fill_lists(1, top, fillers()), names

    def predictions(self, items: Array) -> Array:
        scorer = self._artefact.scorer
        program, source = self.start(MODEL_TIER, scorer)
        sources, scanner = source.repeat(len(items)), self.user.scanners.of(scorer)
        raw = pair_scores(scorer._replace(program=program), sources, items, scanner)
        predictions: Array = self._artefact.model.on_scale(NUMPY, raw)
        return predictions

    def is_served_by(self, tier: CompiledTier) -> bool:
        user = self.user
        if tier.applies is None:
            return True
        if not user.is_changed:
            return user.node >= 0 and bool(tier.applies[user.node])
        if tier.name == FRIENDS_TIER:
            return len(self.query(tier.name).first[0]) > 0
        model = self._artefact.model
        evidence = model.evidence(user)
        # As in `usable_evidence`: without biases, an unknown item says nothing to factors.
        is_implicit = model.user_step is not None and model.user_step.is_implicit
        return len(evidence.known() if is_implicit else evidence) > 0

    def tier_of(self, item: Array) -> CompiledTier | None:
        """The personal tier from which this one item would come into the user's list."""
        for tier in filter(self.is_served_by, self._artefact.personal_tiers):
            if tier.candidates.is_listable[item[0]]:
                scanner, start = (
                    self.user.scanners.of(tier.scorer),
                    self.start(tier.name, tier.scorer),
                )
                if scanner.all_scores(*start, item)[0, 0] > tier.floor:
                    return tier
        return None

    @memoised
    def query(self, tier: str) -> Query[Row]:
        model = self._artefact.model
        if tier == FRIENDS_TIER:
            return cast(SocialModel[Any], model).friends_query(self.user)
        return model.query(self.user) if tier == MODEL_TIER else Query()

    def start(self, tier: str, scorer: CompiledScorer) -> Start:
        program = scorer.program
        if not self.user.is_changed:
            return Start(program, np.array([self.user.node], np.int32))
        query = self.query(tier)
        if program.hops:
            seeds = list(zip(program.first_buffers, query.first, strict=True))
            for shortcut in query.shortcuts:
                mass = shortcut.onto.times(shortcut.from_items.weight.sum())
                seeds.append((program.stages[shortcut.steps], mass))
            program = program.starting_with((buffer, row.csr()) for buffer, row in seeds)
        if query.equation is not None:
            factors, bias = split(self.vector(query.equation), query.equation.step.loss.rank)
            offsets = bias + np.float64(scorer.mean)
            program = program._replace(source_factors=factors, source_offsets=offsets)
        return Start(program, ONLY_SOURCE)

    def vector(self, equation: UserEquation[Row]) -> Array:
        """The user's factors and bias, in one row as the solver lays it out."""
        artefact, node, loss = self._artefact, self.user.node, equation.step.loss
        friends = equation.friends or NO_EDGES
        # The user's own row comes last, and is where the solver starts.
        people = artefact.user_vectors(np.append(friends.targets, node), loss)
        own = people[-1:]
        if node < 0:
            own[:] = 0
        if self.user.is_changed:
            items = artefact.item_vectors(equation.observed.targets, loss)
            rows = Rows(_in_order(equation.observed), items, _in_order(friends), people, own)
            solving.solve_into(equation.step, rows, artefact.item_gram, own)
        return own


def _in_order(row: Row) -> Csr:
    """For vectors that were gathered in the row's order."""
    return Csr.one_row(np.arange(len(row)), row.weight)
