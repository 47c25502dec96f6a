"""Hull queries, building and volume, against the fastest peer in each cell."""

import time
from functools import partial
from itertools import cycle
from math import lgamma, log

import daqp
import numpy as np
import shapely
from scipy.linalg import block_diag
from scipy.spatial import ConvexHull, Delaunay

from benchmarks.measure import best_time, print_table
from hullbayes import Hull

# Dimensions and points.
CELLS = [(2, 1_000_000), (3, 100_000), (5, 10_000), (8, 2_000), (12, 2_000), (30, 2_000)]
CLOUDS = ["ball", "cube", "Gaussian"]
BATCH_SECONDS = 0.04


def make_cloud(kind, n, d, generator):
    """Points stretched to condition number 10 and rotated."""
    points = generator.uniform(-1, 1, (n, d)) if kind == "cube" else generator.standard_normal((n, d))
    if kind == "ball":
        points *= generator.random((n, 1)) ** (1 / d) / np.linalg.norm(points, axis=1, keepdims=True)
    rotation, _ = np.linalg.qr(generator.standard_normal((d, d)))
    return points * np.geomspace(1, 10, d) @ rotation


def make_queries(hull, n, generator):
    """Half are inside, at the depths of uniform points; half have a gauge from 1 to 1.1."""
    d = hull.dimension
    steps = generator.standard_normal((n, d)) @ np.linalg.cholesky(np.cov(hull.vertices.T)).T
    inside = generator.random(n) < 0.5
    gauges = np.where(inside, generator.random(n) ** (1 / d), generator.uniform(1, 1.1, n))
    return hull.centre + steps * (gauges / hull.gauge(hull.centre + steps))[:, None]


def whitener(points):
    mean, matrix = points.mean(axis=0), np.linalg.inv(np.linalg.cholesky(np.cov(points.T))).T
    return lambda rows: (rows - mean) @ matrix


def daqp_distance(vertices, queries):
    """The widest separating slab; it is infeasible just when the query is inside."""
    n, d = vertices.shape
    identity, zeros, bounds = np.eye(d), np.zeros(d), -np.ones(n)
    solutions = (daqp.solve(identity, zeros, vertices - query, bounds) for query in queries)
    return np.array([1 / np.linalg.norm(normal) if status > 0 else 0.0 for normal, _, status, _ in solutions])


def daqp_gauge(whitened, queries):
    """A linear programme over the polar body. Reusing one DAQP model for it is slower."""
    bounds = np.ones(len(whitened))
    return np.array([daqp.solve(None, -query, whitened, bounds)[0] @ query for query in queries])


def daqp_vertices(points):
    """A point that is furthest in its own direction is a vertex; DAQP decides about the others."""
    whitened = whitener(points)(points)
    is_vertex = (whitened @ whitened.T).argmax(axis=1) == np.arange(len(points))
    for row in np.flatnonzero(~is_vertex):
        point, whitened[row] = whitened[row].copy(), 0
        is_vertex[row] = daqp_distance(whitened, [point])[0] > 0
        whitened[row] = point
    return np.flatnonzero(is_vertex)


def facet_contains(equations, queries):
    normals, offsets = equations[:, :-1].copy(), -equations[:, -1:]
    blocks = np.array_split(queries, max(1, len(queries) * len(normals) // 200_000))
    return np.concatenate([(normals @ block.T <= offsets).all(axis=0) for block in blocks])


def query_peers(vertices):
    """Peers for contains and for distance. All get the vertices alone, and their set-up is not timed."""
    d, whiten = vertices.shape[1], whitener(vertices)
    whitened = whiten(vertices)
    contains = {
        "DAQP": lambda queries: daqp_distance(whitened, whiten(queries)) == 0,
        "DAQP LP": lambda queries: daqp_gauge(whitened, whiten(queries)) <= 1,
    }
    distance = {"DAQP": partial(daqp_distance, vertices)}
    if d <= 5:
        simplices = Delaunay(whitened)
        contains = {
            "matmul": partial(facet_contains, ConvexHull(vertices).equations),
            "Delaunay": lambda queries: simplices.find_simplex(whiten(queries)) >= 0,
        }
    if d == 2:
        polygon = shapely.convex_hull(shapely.multipoints(vertices))
        shapely.prepare(polygon)
        contains["shapely"] = lambda queries: shapely.intersects_xy(polygon, queries)
        distance["shapely"] = lambda queries: shapely.distance(polygon, shapely.points(queries))
    return contains, distance


def build_peers(d):
    if d > 5:
        return {"NumPy + DAQP": daqp_vertices}
    line_hull = {"shapely": lambda points: shapely.convex_hull(shapely.linestrings(points))}
    return {"Qhull": ConvexHull} | (line_hull if d == 2 else {})


def seconds_per_query(ask, queries):
    """Each run gets new queries, in a batch big enough to time."""
    batch = int(BATCH_SECONDS / best_time(lambda: ask(queries[:16]), repeats=1) * 16) + 16
    batch = int(BATCH_SECONDS / best_time(lambda: ask(queries[:batch]), repeats=1) * min(batch, len(queries)))
    batch = min(max(batch, 40), len(queries) // 4)
    batches = cycle(queries[start * batch :][:batch] for start in range(4))
    return best_time(lambda: ask(next(batches))) / batch


def seconds_per_build(build, points):
    return best_time(lambda: build(points), repeats=2)


def compare(task, ours, peers, measure, unit):
    times = {name: measure(peer) for name, peer in peers.items()}
    fastest, own = min(times, key=times.get), measure(ours)
    return [task, fastest, times[fastest] / unit, own / unit, times[fastest] / own]


def build_and_ask(points):
    """One query is included, so that nothing left until first use escapes the clock."""
    return Hull(points).contains(points[:1])


def cell_rows(kind, d, n):
    generator = np.random.default_rng(d)
    points = make_cloud(kind, n, d, generator)
    hull = Hull(points)
    queries = make_queries(hull, 400_000 if d <= 5 else 16_000 // d, generator)
    contains, distance = query_peers(np.array(hull.vertices))

    few = queries[:40]
    for peer in contains.values():
        assert (peer(few) == hull.contains(few)).all()
    for peer in distance.values():
        np.testing.assert_allclose(peer(few), hull.distance(few), atol=1e-5)

    per_query = partial(seconds_per_query, queries=queries)
    yield compare("contains, µs", hull.contains, contains, per_query, 1e-6)
    yield compare("distance, µs", hull.distance, distance, per_query, 1e-6)
    per_build = partial(seconds_per_build, points=points)
    yield compare("build, ms", build_and_ask, build_peers(d), per_build, 1e-3)


def speed_rows(cells=CELLS):
    for d, n in cells:
        for kind in CLOUDS:
            yield from ([d, n, kind, *row] for row in cell_rows(kind, d, n))


def volume_rows():
    points = make_cloud("Gaussian", 2000, 8, np.random.default_rng(8))
    ours = best_time(lambda: Hull(points).volume)
    start = time.process_time()
    exact = ConvexHull(points).volume
    qhull, hull = time.process_time() - start, Hull(points)
    yield [qhull, ours, qhull / ours, f"{hull.volume / exact - 1:+.2%}", f"{hull.log_volume_se:.2%}"]


def known_volumes(generator):
    """Points with exact log-volumes. Volume times d! multiplies over hulls in complementary subspaces."""
    for d in (20, 30):
        yield "cross-polytope", np.vstack([np.eye(d), -np.eye(d)]), d * log(2) - lgamma(d + 1)
    yield "cube", np.indices([2] * 12).reshape(12, -1).T, 0.0
    for name, draw in [("Gaussian", generator.normal), ("log-normal", generator.lognormal)]:
        parts = [part - part.mean(axis=0) for part in draw(size=(6, 300, 5))]
        log_volume = sum(log(ConvexHull(part).volume) + lgamma(6) for part in parts) - lgamma(31)
        yield f"sum of six {name} hulls", block_diag(*parts), log_volume


def estimate_rows(n_runs=3):
    generator = np.random.default_rng(0)
    for name, points, truth in known_volumes(generator):
        d, start = points.shape[1], time.process_time()
        hulls = [Hull(points @ np.linalg.qr(generator.standard_normal((d, d))).Q) for _ in range(n_runs)]
        errors, bars = np.array([(abs(hull.log_volume - truth), hull.log_volume_se) for hull in hulls]).T
        seconds = (time.process_time() - start) / n_runs
        yield [name, d, seconds, errors.max(), bars.mean(), f"{(errors < 2 * bars).sum()} of {n_runs}"]


if __name__ == "__main__":
    header = ["d", "n", "cloud", "task", "fastest peer", "peer", "ours", "ratio"]
    print_table("Hull queries and building, on one thread", header, speed_rows())
    header = ["Qhull, s", "ours, s", "ratio", "error", "standard error"]
    print_table("Volume of 2,000 Gaussian points in 8 dimensions", header, volume_rows())
    header = ["body", "d", "seconds", "worst error", "standard error", "within two of them"]
    print_table("Estimated log-volumes, each under three rotations", header, estimate_rows())
