"""One row's step of the alternating solver, for the rating loss and the implicit-feedback loss.

Setting the gradient (12) of the EISR paper to zero gives, for user u with items i and friends f,

    (Σ V_i·V_iᵀ + (reg + Σ β·sim)·I) · U_u  =  Σ r_ui·V_i + Σ β·sim·U_f

The social terms are Σ β·sim, called `strength` here, and Σ β·sim·U_f, called the pull. Explicit and
implicit friends differ only in their β, and U_f is from the sweep before. An item's step, from the
gradient (13), is the same without friends.

A vector is `rank` factors, then the bias if there is one, then zeros up to a multiple of LANES.
Each step returns the row's share of the objective as it stood before the step.
"""

from typing import Any, NamedTuple

import numpy as np

from socrec_spark.kernels.arrays import Array, Csr
from socrec_spark.kernels.dense import add_gram, add_scaled, copy_row, dot, solve_shifted, zero_row
from socrec_spark.kernels.jit import inner, kernel
from socrec_spark.kernels.loss import Loss
from socrec_spark.kernels.simd import LANES, double, load, prefetch, splat, store

_MOST_HALVINGS = 20
# How many edges ahead a vector is asked for: in a large model each is a miss of the cache.
_AHEAD = 8

# Rows of the `work` matrix.
_CURRENT, _PULL, _SCALE, _CENTRE, _STEP, _RIGHT = range(6)
_RESIDUAL, _DIRECTION, _IMAGE = range(2, 5)
WORK_ROWS = 6


class Rows(NamedTuple):
    """Rows to solve. `observed` points into `others`, and `friends` into `peers`."""

    observed: Csr
    others: Array
    friends: Csr
    peers: Array
    current: Array


class RowBuffers(NamedTuple):
    work: Array
    design: Array
    system: Array
    side: Array
    logits: Array


@inner
def _fetch_ahead(table: Csr, edge: Any, vectors: Array) -> None:
    later: Any = np.int64(edge) + _AHEAD
    prefetch(vectors, table.targets[min(later, len(table.targets) - 1)])


@inner
def _gather_friends(rows: Rows, row: int, rank: int, work: Array) -> tuple[float, float]:
    """Put Σ w·U_f in _PULL. Gives Σ w, and ¼ Σ w‖U − U_f‖²: each pair is met from both ends."""
    friends = rows.friends
    first, stop = np.uint64(friends.starts[row]), np.uint64(friends.starts[row + 1])
    zero_row(work, _PULL)
    if first == stop:
        return 0.0, 0.0
    strength = distance = 0.0
    for edge in range(first, stop):
        _fetch_ahead(friends, edge, rows.peers)
        strength += friends.weights[edge]
    for column in range(0, rank, LANES):
        own = double(load(rows.current, row, column))
        pull = gaps = splat(0.0)
        for edge in range(first, stop):
            weight = splat(friends.weights[edge])
            theirs = double(load(rows.peers, friends.targets[edge], column))
            pull += weight * theirs
            gaps += weight * (own - theirs) * (own - theirs)
        store(work, _PULL, column, pull)
        store(work, _RIGHT, column, gaps)
    for column in range(rank):
        distance += work[_RIGHT, column]
    if rank < work.shape[1]:
        work[_PULL, rank] = 0.0
    return strength, distance / 4


@inner
def _link(logit: float, loss: Loss) -> float:
    return 1.0 / (1.0 + np.exp(-logit)) if loss.is_logistic else logit


@inner
def _features(rows: Rows, edge: Any, loss: Loss, design: Array, at: int) -> float:
    """Put the other side's vector in `design[at]`. Gives the part of the logit that is fixed."""
    copy_row(design, at, rows.others, rows.observed.targets[edge])
    if not loss.has_biases:
        return loss.mean
    fixed: float = loss.mean + design[at, loss.rank]
    design[at, loss.rank] = 1.0
    return fixed


@inner
def _newton_step(rows: Rows, row: int, loss: Loss, strength: float, buffers: RowBuffers) -> float:
    """Put in _STEP the way to the minimum of the linearised row. Gives Σ residual² before it.

    With x = centre + scale·z the ridge and the friends become ½‖z‖², so the system is AᵀA + I,
    or AAᵀ + I when the row has fewer ratings than unknowns.
    """
    work, design, system, side, logits = buffers
    width, size = work.shape[1], loss.rank + loss.has_biases
    first, count = (
        rows.observed.starts[row],
        rows.observed.starts[row + 1] - rows.observed.starts[row],
    )
    shrink = 1.0 / (loss.reg + strength)
    for column in range(0, width, LANES):
        store(work, _SCALE, column, splat(np.sqrt(shrink)))
        store(work, _CENTRE, column, load(work, _PULL, column) * splat(shrink))
        store(work, _STEP, column, load(work, _CENTRE, column) - load(work, _CURRENT, column))
    if loss.has_biases:
        work[_SCALE, loss.rank] = 1.0 / np.sqrt(loss.bias_reg)
    zero_row(work, _RIGHT)
    is_dual = count < size
    if not is_dual:
        for at in range(width):
            zero_row(system, at)
    squares, at = 0.0, 0
    for index in range(count):
        _fetch_ahead(rows.observed, first + index, rows.others)
        logit = _features(rows, first + index, loss, design, at) + dot(design, at, work, _CURRENT)
        predicted = _link(logit, loss)
        slope = predicted * (1.0 - predicted) if loss.is_logistic else 1.0
        residual = rows.observed.weights[first + index] - predicted
        logits[0, index] = logit
        squares += residual * residual
        wanted = residual - slope * dot(design, at, work, _STEP)
        for column in range(0, width, LANES):
            scaled = load(design, at, column) * load(work, _SCALE, column) * splat(slope)
            store(design, at, column, scaled)
        if is_dual:
            side[at] = wanted
            for earlier in range(at + 1):
                system[at, earlier] = dot(design, at, design, earlier)
            at += 1
        else:
            add_scaled(work, _RIGHT, wanted, design, at)
            at += 1
            if at == len(design) or index == count - 1:
                add_gram(design[:at], size, system)
                at = 0
    if is_dual:
        solve_shifted(system, count, side)
        for at in range(count):
            add_scaled(work, _RIGHT, side[at], design, at)
    else:
        solve_shifted(system, size, work[_RIGHT])
    for column in range(0, width, LANES):
        moved = load(work, _SCALE, column) * load(work, _RIGHT, column)
        store(work, _STEP, column, load(work, _STEP, column) + moved)
    return squares


@inner
def _ridge_product(work: Array, left: int, right: int, loss: Loss, reg: float) -> float:
    product: float = reg * dot(work, left, work, right)
    if loss.has_biases:
        product += (loss.bias_reg - reg) * work[left, loss.rank] * work[right, loss.rank]
    return product


@inner
def _safe_length(
    rows: Rows, row: int, loss: Loss, strength: float, squares: float, buffers: RowBuffers
) -> float:
    """Halve the step until the row gains ½·strength·‖step‖², else friends overshoot together."""
    work, logits = buffers.work, buffers.logits
    first, count = (
        rows.observed.starts[row],
        rows.observed.starts[row + 1] - rows.observed.starts[row],
    )
    for index in range(count):
        _features(rows, first + index, loss, buffers.design, 0)
        logits[1, index] = dot(buffers.design, 0, work, _STEP)
    slope = _ridge_product(work, _CURRENT, _STEP, loss, loss.reg + strength)
    slope -= dot(work, _PULL, work, _STEP)
    curve = _ridge_product(work, _STEP, _STEP, loss, loss.reg + 2 * strength)
    length = 1.0
    for _ in range(_MOST_HALVINGS):
        after = 0.0
        for index in range(count):
            predicted = _link(logits[0, index] + length * logits[1, index], loss)
            after += (rows.observed.weights[first + index] - predicted) ** 2
        if (after - squares + length * length * curve) / 2 + length * slope <= 0:
            return length
        length /= 2
    return 0.0


@kernel
def solve_ratings(rows: Rows, loss: Loss, buffers: RowBuffers, solved: Array) -> float:
    """Solve the equation above for each row, with r_ui less the mean and the item's bias.

    Under the logistic link, it is solved for g linearised at the current U_u (Gauss-Newton).
    """
    work = buffers.work
    objective = 0.0
    for row in range(len(solved)):
        copy_row(work, _CURRENT, rows.current, row)
        strength, social = _gather_friends(rows, row, loss.rank, work)
        objective += social + _ridge_product(work, _CURRENT, _CURRENT, loss, loss.reg) / 2
        for step in range(loss.steps):
            squares = _newton_step(rows, row, loss, strength, buffers)
            if step == 0:
                objective += squares / 2
            length = 1.0
            if loss.is_logistic:
                length = _safe_length(rows, row, loss, strength, squares, buffers)
            add_scaled(work, _CURRENT, length, work, _STEP)
        copy_row(solved, row, work, _CURRENT)
    return objective


@inner
def _times_gram(gram: Array, work: Array, vector: int, shift: Any) -> None:
    """_IMAGE = (gram + shift·I)·vector"""
    for column in range(0, work.shape[1], LANES):
        a = splat(shift) * load(work, vector, column)
        b = c = d = splat(np.float32(0))
        for at in range(0, len(gram), 4):
            four = work[vector, at : at + 4]
            a += splat(four[0]) * load(gram, at, column)
            b += splat(four[1]) * load(gram, at + 1, column)
            c += splat(four[2]) * load(gram, at + 2, column)
            d += splat(four[3]) * load(gram, at + 3, column)
        store(work, _IMAGE, column, (a + b) + (c + d))


@kernel
def solve_implicit(rows: Rows, loss: Loss, gram: Array, work: Array, solved: Array) -> float:
    """The same update on the implicit-feedback loss, by conjugate gradients from the current U_u:

        (VᵀV + Σ w_ui·V_i·V_iᵀ + (reg + Σ β·sim)·I) · U_u  =  Σ (1 + w_ui)·V_i + Σ β·sim·U_f

    An observed weight w_ui is a confidence less 1, and `gram` is VᵀV over all items.
    """
    observed, others, one = rows.observed, rows.others, np.float32(1)
    objective = 0.0
    for row in range(len(solved)):
        first, stop = np.uint64(observed.starts[row]), np.uint64(observed.starts[row + 1])
        copy_row(work, _CURRENT, rows.current, row)
        strength, social = _gather_friends(rows, row, loss.rank, work)
        shift = np.float32(loss.reg + strength)
        _times_gram(gram, work, _CURRENT, np.float32(loss.reg))
        objective += social + dot(work, _CURRENT, work, _IMAGE) / 2
        copy_row(work, _RESIDUAL, work, _PULL)
        add_scaled(work, _RESIDUAL, -one, work, _IMAGE)
        add_scaled(work, _RESIDUAL, np.float32(-strength), work, _CURRENT)
        for edge in range(first, stop):
            _fetch_ahead(observed, edge, others)
            other, extra = observed.targets[edge], observed.weights[edge]
            score = np.float64(dot(others, other, work, _CURRENT))
            objective += (extra * (1 - score) ** 2 + 1 - 2 * score) / 2
            add_scaled(work, _RESIDUAL, np.float32(1 + extra * (1 - score)), others, other)
        copy_row(work, _DIRECTION, work, _RESIDUAL)
        remaining = dot(work, _RESIDUAL, work, _RESIDUAL)
        # Below this, float32 has nothing left to gain and would only divide noise by noise.
        negligible = max(remaining * 1e-12, 1e-24)
        for _ in range(loss.steps):
            if remaining <= negligible:
                break
            _times_gram(gram, work, _DIRECTION, shift)
            for edge in range(first, stop):
                other = observed.targets[edge]
                along = np.float32(observed.weights[edge]) * dot(others, other, work, _DIRECTION)
                add_scaled(work, _IMAGE, along, others, other)
            length = remaining / dot(work, _DIRECTION, work, _IMAGE)
            add_scaled(work, _CURRENT, length, work, _DIRECTION)
            add_scaled(work, _RESIDUAL, -length, work, _IMAGE)
            before, remaining = remaining, dot(work, _RESIDUAL, work, _RESIDUAL)
            for column in range(0, work.shape[1], LANES):
                kept = splat(remaining / before) * load(work, _DIRECTION, column)
                store(work, _DIRECTION, column, load(work, _RESIDUAL, column) + kept)
        copy_row(solved, row, work, _CURRENT)
    return objective
