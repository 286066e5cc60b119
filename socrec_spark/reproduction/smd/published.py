"""What our copy of the paper still states. It has lost its formulas, its p and q, and its table."""

from typing import NamedTuple

TITLE = "A Novel Intelligent Recommendation Algorithm Based on Mass Diffusion"

FOLDS = 5
# A user with fewer items than this has a small degree.
SMALL_DEGREE = 30


class SmdPublished(NamedTuple):
    users: int
    items: int
    # The paper rounds some of these.
    ratings: str
    relationships: str
    hybrid_lam: float
    # Whether accuracy is said to rise all the way to q = 1.
    rises_with_q: bool = False


PUBLISHED = {
    "epinions": SmdPublished(40272, 139738, "over 664,000", "487,182", 0.67),
    "filmtrust": SmdPublished(1050, 2071, "35,497", "over 1,800", 0.5, rises_with_q=True),
}
