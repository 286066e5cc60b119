"""One user's rows: those that the model was fitted on, and those that came with a request."""

from collections.abc import Mapping
from functools import partial

import numpy as np
from scipy import sparse

from socrec_spark.algebra.arrays.runners import Threads
from socrec_spark.algebra.arrays.tables import ArrayContext, ArrayTable, arrays_of
from socrec_spark.algebra.memo import memoised
from socrec_spark.algebra.tables import ITEM, USER
from socrec_spark.graph.similarity import STRUCTURAL, rating_similarities, structural_similarities
from socrec_spark.graph.values import LEAST_TOTAL, as_ratings
from socrec_spark.kernels.arrays import Array
from socrec_spark.runtime.artefact import Artefact
from socrec_spark.runtime.links import implicit_friends_of
from socrec_spark.runtime.parts import Friendships
from socrec_spark.runtime.rows import NO_EDGES, Row
from socrec_spark.runtime.scanners import Scanners
from socrec_spark.settings.links import LinkRule


class UserProfile:
    """A `models.query.Profile`. `node` is the user's index, or -1 for one who is new."""

    def __init__(
        self,
        artefact: Artefact,
        scanners: Scanners,
        node: int,
        history: Row | None = None,
        friends: Mapping[str, Row] | None = None,
        replace_history: bool = False,
    ) -> None:
        """New ratings replace old ones, and counts add up. `friends` are by relationship."""
        self.artefact, self.scanners, self.node = artefact, scanners, node
        rules, people = artefact.rules, artefact.people
        self._friends = {name: row for name, row in (friends or {}).items() if len(row)}
        self.has_new_friends = bool(self._friends)
        self.is_changed = history is not None or self.has_new_friends

        self.seen = Row.of(artefact.histories.interactions, node)
        if history is not None:
            merge = (lambda _, new: new) if rules.values == "rating" else np.add
            self.seen = history if replace_history else self.seen.updated(history, merge)
        self._least_rated = -np.inf if rules.values == "rating" else LEAST_TOTAL
        self.likes = self.seen.where(lambda edge: edge.weight >= rules.least_liked)
        self.is_active = len(self.likes) > 0

        self.followed = self.influences = NO_EDGES
        self.mean_friend_weight = 1.0
        if people is not None:
            self.mean_friend_weight = people.mean_friend_weight
            self.followed = Row.of(people.followed, node)
            self.influences = Row.of(people.explicit.edges, node)
            for row in self._friends.values():
                self.followed = self.followed.updated(row, np.maximum)
                self.influences = self.influences.updated(row, np.maximum)

    @property
    def as_fitted(self) -> "UserProfile":
        return self._unchanged() if self.is_changed else self

    @property
    def rated(self) -> Row:
        return self._rated()

    @property
    def ratings(self) -> Row:
        return as_ratings(self.rated, self.artefact.rules.values)

    @property
    def itself(self) -> Row:
        return Row(np.array([self.node], np.int32), np.ones(1)).known()

    @property
    def relationships(self) -> dict[str, Row]:
        people = self.artefact.people
        return {
            name: Row.of(edges, self.node).updated(self._friends.get(name, NO_EDGES), np.maximum)
            for name, edges in (people.relationships if people else {}).items()
        }

    def user_degrees(self, users: Array) -> Array:
        degrees: Array = self.artefact.degrees.users[users]
        return degrees

    def fitted_item_degrees(self, items: Array) -> Array:
        degrees: Array = self.artefact.degrees.items[np.maximum(items, -1)]
        return degrees

    def item_degrees(self, items: Array) -> Array:
        degrees = self.fitted_item_degrees(items)
        if self.is_changed:
            degrees += self.likes.holds(items)
            degrees -= self.as_fitted.likes.holds(items)
        return degrees

    @memoised
    def implicit_friends(self, rule: LinkRule) -> Row:
        people = self.artefact.people
        if people is None or not self.has_new_friends:
            return Row.of(people and people.implicit.edges, self.node)
        return implicit_friends_of(people, self.scanners, rule, self.node, self.influences)

    def similarities(self, friends: Row, kind: str, evidence: Row) -> Row:
        people = self.artefact.people
        if people is None or not len(friends):
            return NO_EDGES
        if kind not in STRUCTURAL:
            return self._rating_similarities(friends, kind, evidence)
        fitted = people.explicit if friends is self.influences else people.implicit
        return structural_similarities(friends, partial(self._incoming, fitted, friends), kind)

    @memoised
    def _unchanged(self) -> "UserProfile":
        return UserProfile(self.artefact, self.scanners, self.node)

    @memoised
    def _rated(self) -> Row:
        return self.seen.where(lambda edge: edge.weight >= self._least_rated)

    def _incoming(self, fitted: Friendships, own: Row, users: Array) -> Array:
        incoming: Array = fitted.incoming[users]
        if self.has_new_friends:
            incoming += own.weights_at(users) - Row.of(fitted.edges, self.node).weights_at(users)
        return incoming

    def _rating_similarities(self, friends: Row, kind: str, evidence: Row) -> Row:
        """On a network of the user, who is its node 0, and these friends alone."""
        rules, context, count = self.artefact.rules, ArrayContext({}, Threads(1)), len(friends) + 1
        theirs = self.artefact.histories.interactions.take(friends.targets)
        items, columns = np.unique(np.append(evidence.targets, theirs.targets), return_inverse=True)
        starts = np.append(0, theirs.starts + len(evidence))
        values = np.append(evidence.weight, theirs.weights), columns, starts
        rows = ArrayTable(context, USER, ITEM, sparse.csr_array(values, shape=(count, len(items))))
        least = rules.least_liked if evidence is self.likes else self._least_rated
        ratings = as_ratings(rows.where(lambda edge: edge.weight >= least), rules.values)
        star = friends.weight, (np.zeros(count - 1, int), np.arange(1, count))
        links = ArrayTable(context, USER, USER, sparse.csr_array(star, shape=(count, count)))
        found = arrays_of(rating_similarities(links, ratings, kind)).matrix
        return Row(friends.targets[found.indices - 1], found.data)
