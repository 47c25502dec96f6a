"""Solvers that work from a hull's points alone, in any dimension. The points lie within the unit ball.

Wolfe's method (1976) gives nearest points, membership and vertices; the simplex method gives the gauge.
Both spend their time seeking the point that lies furthest in a direction. That scan runs in single
precision, and whatever it leaves in doubt is settled in double precision.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hullbayes._support.arrays import FloatArray, IntArray
from hullbayes._support.compiled import vector_kernel, vector_subroutine

Index = Any  # Any integer. Casts to int64 keep Numba from compiling a helper once for each width.
SingleArray = NDArray[np.float32]
# The points; their transpose; a direction; its scores and their bits; the shortlist's transpose and rows.
Scanner = tuple[
    FloatArray, SingleArray, SingleArray, SingleArray, NDArray[np.int32], SingleArray, NDArray[np.int32]
]
# A face's members, vectors, coordinates, weights and aims.
Face = tuple[IntArray, FloatArray, FloatArray, FloatArray, FloatArray]

PROJECT, DECIDE, PRUNE = range(3)
SINGLE_ROUNDING = 1.2e-7
LANES = 32  # Points are padded with the origin to a multiple of this.
FAR = 1e100  # In radii. Squares of anything nearer are finite.
_POINTS_PER_LISTED = 6  # With fewer, a shortlist does not pay.
# Plainly more than a hull's boundary: shares of its width towards a query, its radius and its offset.
_OF_WIDTH, _OF_RADIUS, _OF_OFFSET = 1e-3, 1e-6, 1e-10
_TIE = 1e-6


@vector_subroutine
def _dot(left: FloatArray, left_row: Index, right: FloatArray, right_row: Index) -> float:
    total = 0.0
    for axis in range(left.shape[1]):
        total += left[np.uint64(left_row), axis] * right[np.uint64(right_row), axis]
    return total


@vector_subroutine
def _add_multiple(
    target: FloatArray, target_row: Index, factor: float, source: FloatArray, source_row: Index
) -> None:
    for axis in range(target.shape[1]):
        target[np.uint64(target_row), axis] += factor * source[np.uint64(source_row), axis]


@vector_subroutine
def _scan(
    columns: SingleArray, unit: SingleArray, scores: SingleArray, score_bits: NDArray[np.int32]
) -> Index:
    """Score each column along `unit`, and return the best if its score is positive."""
    n_points = columns.shape[1]
    for point in range(n_points):
        scores[point] = 0.0
    for group in range(columns.shape[0] // 4):
        k = 4 * group
        a, b, c, d = unit[k], unit[k + 1], unit[k + 2], unit[k + 3]
        for i in range(n_points):
            scores[i] += (
                a * columns[k, i] + b * columns[k + 1, i] + c * columns[k + 2, i] + d * columns[k + 3, i]
            )
    # Positive floats order as their bits do, and integer maxima vectorise.
    top_bits = best = np.int32(0)
    for point in range(n_points):
        top_bits = max(top_bits, score_bits[point])
    for point in range(n_points):
        best = max(best, np.int32(point) if score_bits[point] == top_bits else np.int32(0))
    return best


@vector_subroutine
def _furthest(
    scanner: Scanner, directions: FloatArray, row: Index, level: float, listed_level: float, last_bound: float
) -> tuple[Index, float]:
    """A point whose product with the direction exceeds `level`, or -1; and a bound on every product.

    The leaders of the last full scan are tried first. One that exceeds `listed_level` is returned at
    once, with an infinite bound. A `last_bound` of 0 says that there has been no scan yet.
    """
    points, columns, unit, scores, score_bits, listed, listed_rows = scanner
    (n_points, dimension), n_listed = points.shape, listed.shape[1]
    length = np.sqrt(_dot(directions, row, directions, row))
    for axis in range(dimension):
        unit[axis] = directions[row, axis] / length
    doubt = SINGLE_ROUNDING * (dimension + 2) * length
    if n_points >= _POINTS_PER_LISTED * n_listed and last_bound > 0.0:
        if last_bound < np.inf:  # The best of every so many points are nearly the best of all.
            for lane in range(n_listed):
                listed_rows[lane] = lane
            for block in range(1, (n_points - 1) // n_listed + 1):
                first = np.uint64(block * n_listed)
                for lane in range(np.uint64(min(n_listed, n_points - block * n_listed))):
                    held, rival = scores[lane], scores[first + lane]
                    listed_rows[lane] = max(
                        listed_rows[lane], np.int32(first + lane) if rival > held else np.int32(0)
                    )
                    scores[lane] = max(held, rival)
            for axis in range(columns.shape[0]):
                for lane in range(n_listed):
                    listed[axis, lane] = columns[axis, np.uint32(listed_rows[lane])]
        best: Index = np.int64(listed_rows[_scan(listed, unit, scores, score_bits)])
        if _dot(points, best, directions, row) > listed_level + doubt:
            return best, np.inf

    best = np.int64(_scan(columns, unit, scores, score_bits))
    bound = max(scores[best], 0.0) * length + doubt
    if _dot(points, best, directions, row) > level + doubt:
        return best, bound
    best, threshold = -1, (level - doubt) / length
    for point in range(n_points):
        if scores[point] > threshold:
            product = _dot(points, point, directions, row)
            if product > level:
                best, level = point, product
    return best, bound


@vector_subroutine
def _orthogonalise(
    vectors: FloatArray, row: Index, n_basis: Index, coordinates: FloatArray, into: Index
) -> float:
    """Move a vector's parts along the first rows into its coordinates, and return the length left."""
    for basis in range(n_basis):
        along = _dot(vectors, basis, vectors, row)
        coordinates[into, basis] += along
        _add_multiple(vectors, row, -along, vectors, basis)
    return np.sqrt(_dot(vectors, row, vectors, row))


@vector_subroutine
def _remove_member(
    leaving: Index,
    size: Index,
    members: IntArray,
    weights: FloatArray,
    vectors: FloatArray,
    coordinates: FloatArray,
) -> None:
    """Take a member out of the face, and rotate the basis so that the coordinates are triangular again."""
    query = vectors.shape[0] - 1
    for member in range(leaving, size - 1):
        members[member], weights[member] = members[member + 1], weights[member + 1]
        for basis in range(member + 1):
            coordinates[member, basis] = coordinates[member + 1, basis]
    if leaving == 0:
        coordinates[query, 0] -= coordinates[0, 0]
        for member in range(1, size - 1):
            coordinates[member, 0] -= coordinates[0, 0]
    for high in range(max(leaving, 1), size - 1):
        low = high - 1
        cosine, sine = coordinates[high, low], coordinates[high, high]
        length = np.sqrt(cosine * cosine + sine * sine)
        cosine, sine = cosine / length, sine / length
        for member in range(high, size):
            turned = member if member < size - 1 else query
            x, y = coordinates[turned, low], coordinates[turned, high]
            coordinates[turned, low], coordinates[turned, high] = cosine * x + sine * y, cosine * y - sine * x
        for axis in range(vectors.shape[1]):
            x, y = vectors[low, axis], vectors[high, axis]
            vectors[low, axis], vectors[high, axis] = cosine * x + sine * y, cosine * y - sine * x
    _add_multiple(vectors, query, coordinates[query, size - 2], vectors, size - 2)


@vector_subroutine
def _settle(
    size: Index,
    members: IntArray,
    weights: FloatArray,
    aims: FloatArray,
    vectors: FloatArray,
    coordinates: FloatArray,
) -> Index:
    """Move to the face's nearest point, dropping members whose weights reach zero. Returns the new size."""
    query = vectors.shape[0] - 1
    while True:
        aims[0] = 1.0
        for member in range(1, size):
            aims[member] = coordinates[query, member - 1]
        for member in range(size - 1, 0, -1):
            aim = aims[member] / coordinates[member, member - 1]
            aims[member] = aim
            aims[0] -= aim
            for earlier in range(member - 1):
                aims[earlier + 1] -= aim * coordinates[member, earlier]
        step, leaving = 1.0, -1
        for member in range(size):
            if aims[member] < 0.0 and weights[member] <= step * (weights[member] - aims[member]):
                step, leaving = weights[member] / (weights[member] - aims[member]), member
        for member in range(size):
            weights[member] += step * (aims[member] - weights[member])
        if leaving < 0:
            return size
        _remove_member(np.int64(leaving), size, members, weights, vectors, coordinates)
        size -= 1


@vector_kernel
def wolfe(
    scanner: Scanner,
    queries: FloatArray,
    tolerance: float,
    limit: float,
    task: Index,
    own_rows: IntArray,
    faces: IntArray,
    face: Face,
    distances: FloatArray,
    nearest: FloatArray,
) -> None:
    """Keep a face of the hull, and add to it the point furthest along the residual until none is beyond.

    The first rows of `vectors` are an orthonormal basis of the face, and its last is the residual.
    `coordinates` places the members, and in its last row the query, in that basis about the first member.
    `faces` receives each query's last members, and when projecting it brings points to try first.
    A distance is 0 within `tolerance`. Once it is sure to exceed `limit`, it is only an upper bound.
    When pruning, `nearest` receives the residual, which separates a point that is kept from the others.
    """
    points, columns = scanner[0], scanner[1]
    members, vectors, coordinates, weights, aims = face
    dimension, query = points.shape[1], vectors.shape[0] - 1
    for row in range(queries.shape[0]):
        for axis in range(dimension):
            vectors[query, axis] = queries[row, axis]
            if task == PRUNE:
                points[own_rows[row], axis] = columns[axis, own_rows[row]] = 0.0
        size: Index = np.int64(0)
        level, bound, n_hints = -np.inf, 0.0, faces.shape[1] if task == PROJECT else 0
        distance = np.sqrt(_dot(vectors, query, vectors, query))
        for _ in range(50 * query + 100):
            if distance <= tolerance or size > dimension:
                distance = 0.0
                break
            # Only a point beyond the query can stop the residual from separating it from the hull.
            beyond = _dot(vectors, query, queries, row) - limit * distance
            entering = -1
            while entering < 0 and n_hints > 0:
                n_hints -= 1
                hint = faces[row, n_hints]
                if hint >= 0 and _dot(vectors, query, points, hint) > level + SINGLE_ROUNDING * distance:
                    entering = hint
            if entering < 0:
                entering, bound = _furthest(scanner, vectors, query, level, max(level, beyond), bound)
                if entering < 0 or bound < beyond:
                    break
            if size == query:
                break
            members[size], weights[size] = entering, 0.0
            if size == 0:
                _add_multiple(vectors, query, -1.0, points, entering)
            else:
                newest = size - 1
                for axis in range(dimension):
                    vectors[newest, axis] = points[entering, axis] - points[members[0], axis]
                for basis in range(newest):
                    coordinates[size, basis] = 0.0
                length = _orthogonalise(vectors, newest, newest, coordinates, size)
                if length < 0.01:
                    length = _orthogonalise(vectors, newest, newest, coordinates, size)
                if not length > 0.0:
                    break
                for axis in range(dimension):
                    vectors[newest, axis] /= length
                coordinates[size, newest] = length
                coordinates[query, newest] = _dot(vectors, newest, vectors, query)
                _add_multiple(vectors, query, -coordinates[query, newest], vectors, newest)
            size = _settle(size + 1, members, weights, aims, vectors, coordinates)
            distance = np.sqrt(_dot(vectors, query, vectors, query))
            if distance < 0.1:  # So short a residual is no longer square to the face.
                distance = _orthogonalise(vectors, query, size - 1, coordinates, query)
            if members[size - 1] != entering or distance < 1e-16:
                break
            level = _dot(vectors, query, points, entering) + 1e-14 * distance
        distances[row] = distance if distance > tolerance else 0.0
        for member in range(min(size, faces.shape[1])):
            faces[row, member] = members[member]
        for member in range(size if task == PROJECT else 0):
            _add_multiple(nearest, row, weights[member], points, members[member])
        for axis in range(dimension if task == PRUNE and distance > tolerance else 0):
            points[own_rows[row], axis] = columns[axis, own_rows[row]] = queries[row, axis]
            nearest[row, axis] = vectors[query, axis]


@vector_kernel
def nearest_hull(
    sets: Scanner,
    bounds: IntArray,
    means: FloatArray,
    radii: FloatArray,
    weights: FloatArray,
    queries: FloatArray,
    face: Face,
    step: FloatArray,
    distance: FloatArray,
    no_faces: IntArray,
    winners: IntArray,
) -> None:
    """For each query, the set with the least weight times distance, or -1 if that is not plain.

    The scanner holds one set after another, as `lay_out` leaves them.
    """
    points, columns, unit, scores, score_bits, listed, listed_rows = sets
    (n_sets, dimension), n_axes, residual = means.shape, len(unit), len(face[1]) - 1
    for row in range(len(queries)):
        # The likeliest set comes first, so that most of the others can be given up after a step or two.
        likeliest, least, rounding = 0, np.inf, 0.0
        for place in range(n_sets):
            square = 0.0
            for axis in range(dimension):
                gap = (queries[row, axis] - means[place, axis]) * weights[place]
                square, rounding = square + gap * gap, max(rounding, _OF_OFFSET * abs(queries[row, axis]))
            if square < least:
                likeliest, least = place, square
        # To count as beaten, a set's hull must plainly not hold the query. Otherwise its claim is 0.
        winner, best, winners_claim, rivals_claim = -1, np.inf, np.inf, np.inf
        for turn in range(n_sets):
            place = (likeliest + turn) % n_sets
            start, stop, radius = bounds[place], bounds[place + 1], radii[place]
            for axis in range(dimension):
                step[0, axis] = (queries[row, axis] - means[place, axis]) / radius
                rivals_claim = rivals_claim if abs(step[0, axis]) < FAR else 0.0
            if rivals_claim == 0.0:
                break
            own_columns = columns[start:stop].reshape((n_axes, stop - start))
            scanner = points[start:stop], own_columns, unit, scores, score_bits, listed, listed_rows
            doubt, width, scale = rounding / radius + _OF_RADIUS, 2.0, radius * weights[place]
            limit = max(best * (1 + 2 * _TIE) / scale, doubt + _OF_WIDTH * width)
            wolfe(scanner, step, 0.0, limit, np.int64(DECIDE), no_faces[0], no_faces, face, distance, step)
            # The diameter is too rough a width where one column is far larger than the others.
            if doubt < distance[0] <= doubt + _OF_WIDTH * width:
                width = 0.0
                for point in range(start, stop):
                    width = max(width, 2 * abs(_dot(points, point, face[1], residual)) / distance[0])
            score = distance[0] * scale
            claim = score if distance[0] > doubt + _OF_WIDTH * width else 0.0
            if score < best:
                winner, best, winners_claim, claim = place, score, claim, winners_claim
            rivals_claim = min(rivals_claim, claim)
        winners[row] = winner if rivals_claim * (1 - _TIE) > best else -1


@vector_kernel
def lay_out(
    given: FloatArray,
    sizes: IntArray,
    bounds: IntArray,
    means: FloatArray,
    radii: FloatArray,
    points: FloatArray,
    columns: SingleArray,
) -> None:
    """Put each set in the unit ball about its mean, padded to its `bounds`. The outputs start as zeros.

    A set's rows of `columns` hold its transpose, flattened.
    """
    dimension, first = given.shape[1], 0
    for place in range(len(sizes)):
        size, start, largest = sizes[place], bounds[place], 1e-300
        bounds[place + 1] = stop = start + (size + LANES - 1) // LANES * LANES
        for point in range(first, first + size):
            for axis in range(dimension):
                means[place, axis] += given[point, axis] / size
        for point in range(first, first + size):
            for axis in range(dimension):
                reach = abs(given[point, axis] - means[place, axis]) + _OF_OFFSET * abs(means[place, axis])
                largest = reach if reach > largest else largest
        radii[place] = radius = largest * np.sqrt(dimension)
        transpose = columns[start:stop].reshape((columns.shape[1], stop - start))
        for point in range(size):
            for axis in range(dimension):
                value = (given[first + point, axis] - means[place, axis]) / radius
                points[start + point, axis] = transpose[axis, point] = value
        first += size


@vector_kernel
def simplex(
    scanner: Scanner,
    queries: FloatArray,
    inradius: float,
    nudge: FloatArray,
    normal: FloatArray,
    weights: FloatArray,
    rates: FloatArray,
    inverses: FloatArray,
    gauges: FloatArray,
) -> None:
    """Write each query as a sum of points with the least total weight, starting from points on the axes."""
    points = scanner[0]
    dimension, top = points.shape[1], np.int64(0)
    for row in range(queries.shape[0]):
        inverse, largest = inverses[row % inverses.shape[0]], 1e-300
        for axis in range(dimension):
            largest = max(largest, abs(queries[row, axis]))
        for axis in range(dimension):
            for other in range(dimension):
                inverse[axis, other] = 0.0
            inverse[axis, axis] = normal[top, axis] = (-1.0 if queries[row, axis] < 0.0 else 1.0) / inradius
            weights[axis] = (abs(queries[row, axis]) / largest + nudge[axis]) / inradius
        bound = 0.0
        for _ in range(100 * dimension + 1000):
            entering, bound = _furthest(scanner, normal, top, 1 + 1e-11, 1 + 1e-11, bound)
            if entering < 0:
                break
            leaving, step = -1, np.inf
            for member in range(dimension):
                rates[member] = _dot(inverse, member, points, entering)
            for member in range(dimension):
                ratio = weights[member] / rates[member] if rates[member] > 1e-9 else np.inf
                leaving, step = member if ratio < step else leaving, ratio if ratio < step else step
            if leaving < 0:
                break
            per_rate = 1 / rates[leaving]
            for axis in range(dimension):
                inverse[leaving, axis] *= per_rate
            tilt = 1 - _dot(normal, top, points, entering)
            _add_multiple(normal, top, tilt, inverse, np.int64(leaving))
            for member in range(dimension):
                if member != leaving:
                    weights[member] = max(weights[member] - step * rates[member], 0.0)
                    _add_multiple(inverse, member, -rates[member], inverse, np.int64(leaving))
            weights[leaving] = step
        gauge = _dot(normal, top, queries, row)
        gauges[row] = gauge if gauge >= 0.0 else np.inf
