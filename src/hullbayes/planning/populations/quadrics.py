"""Tail probabilities and boundary integrals of a quadratic in normal variables, by contour integration.

Throughout, g = constant + sum_j (linear_j z_j + square_j z_j^2) with z standard normal, and K is its
cumulant function. The contour crosses the real axis at the saddle point and bends away along a hyperbola.
"""

import numpy as np

from hullbayes._support.arrays import FloatArray
from hullbayes._support.compiled import kernel, kernel_input

#: What to integrate: P(g > 0), the density of g at 0, or that density times E[(|z|^4 + p)/2 | g = 0].
UPPER_TAIL, DENSITY, LEVERAGE = 0, 1, 2

_BEND = 0.4
_FIRST_STEP = 0.5


def integrate_quadrics(
    constants: FloatArray, linears: FloatArray, squares: FloatArray, quantity: int, tolerance: float
) -> FloatArray:
    """One integral for each row of coefficients, to about the relative `tolerance`."""
    results = np.empty(len(constants))
    constants, linears, squares = map(kernel_input, (constants, linears, squares))
    _integrate(constants, linears, squares, quantity, tolerance, results)
    return results


@kernel
def _integrate(
    constants: FloatArray,
    linears: FloatArray,
    squares: FloatArray,
    quantity: int,
    tolerance: float,
    results: FloatArray,
) -> None:
    for row in range(len(constants)):
        constant, linear, square = constants[row], linears[row], squares[row]
        mean = constant
        for coefficient in square:
            mean += coefficient
        side = -1.0 if mean > 0 else 1.0
        saddle, width = _saddle(constant, linear, square, side, 1.0 if quantity == UPPER_TAIL else 0.0)
        results[row] = 1.0 if quantity == UPPER_TAIL and side < 0 else 0.0
        if not width > 0:  # g never reaches 0.
            continue
        peak = _integrand(constant, linear, square, quantity, saddle, width, 0.0, 0.0)
        # Walk out along both bends at once, and keep the one on which the integrand dies first.
        right = left = peak.real / 2
        bend, total, n_steps = _BEND, right, 0
        negligible = tolerance * (abs(peak.real) + 1e-290)
        while n_steps < 160:
            n_steps += 1
            on_right = _integrand(
                constant, linear, square, quantity, saddle, width, _BEND, n_steps * _FIRST_STEP
            )
            on_left = _integrand(
                constant, linear, square, quantity, saddle, width, -_BEND, n_steps * _FIRST_STEP
            )
            right, left = right + on_right.real, left + on_left.real
            size_right = abs(on_right.real) + abs(on_right.imag)
            size_left = abs(on_left.real) + abs(on_left.imag)
            bend, total = (
                (-_BEND, left) if size_left < size_right or size_right != size_right else (_BEND, right)
            )
            if size_right < negligible or size_left < negligible:
                break
        # Halving the step roughly squares the trapezoid rule's error.
        step = _FIRST_STEP
        for _ in range(10):
            midpoints = 0.0
            for node in range(n_steps):
                along = (node + 0.5) * step
                midpoints += _integrand(constant, linear, square, quantity, saddle, width, bend, along).real
            change = abs(midpoints - total) * step
            total, step, n_steps = total + midpoints, step / 2, 2 * n_steps
            if change <= tolerance**0.6 * abs(total) * step:
                break
        results[row] += total * step / np.pi


@kernel
def _saddle(
    constant: float, linear: FloatArray, square: FloatArray, side: float, pole: float
) -> tuple[float, float]:
    """The minimum of K(s) - pole ln|s| on one side of 0, and its width; 0 if there is none."""
    variance, reach = 0.0, np.inf
    for j in range(len(square)):
        variance += linear[j] ** 2 + 2 * square[j] ** 2
        if side * square[j] > 0:
            reach = min(reach, 0.5 / abs(square[j]))
    if variance == 0:
        return 0.0, 0.0
    near, far, distance = 0.0, reach, min(1 / np.sqrt(variance), reach / 2)
    for _ in range(100):
        s = side * distance
        slope, curvature = constant - pole / s, pole / (s * s)
        for j in range(len(square)):
            inflation = 1 / (1 - 2 * s * square[j])
            shift = s * linear[j] * inflation
            slope += square[j] * (inflation + shift * shift) + linear[j] * shift
            curvature += (2 * square[j] ** 2 + linear[j] ** 2 * inflation) * inflation * inflation
        if slope * slope < 1e-4 * curvature:
            return s, 1 / np.sqrt(curvature)
        near, far = (distance, far) if side * slope < 0 else (near, distance)
        distance -= side * slope / curvature
        if not near < distance < far:
            distance = (near + far) / 2
        if distance * distance * variance > 1e40:
            break
    return 0.0, 0.0


@kernel
def _integrand(
    constant: float,
    linear: FloatArray,
    square: FloatArray,
    quantity: int,
    saddle: float,
    width: float,
    bend: float,
    along: float,
) -> complex:
    growth = np.exp(along)
    cosh, sinh = (growth + 1 / growth) / 2, (growth - 1 / growth) / 2
    s = complex(saddle + width * bend * (cosh - 1), width * sinh)
    determinant, turns = 1 + 0j, 0
    exponent, mean_radius, variance_radius = 0j, 0j, 0j
    for j in range(len(square)):
        factor = complex(1 - 2 * square[j] * s.real, -2 * square[j] * s.imag)
        inflation = factor.conjugate() * (1 / (factor.real**2 + factor.imag**2))
        exponent += linear[j] ** 2 * inflation
        # One logarithm serves the whole product if its turns about the origin are counted.
        was_above = determinant.imag >= 0
        determinant *= factor
        if was_above != (determinant.imag >= 0) and was_above == (factor.imag > 0):
            turns += 1 if was_above else -1
        if quantity == LEVERAGE:
            shift_squared = (s * linear[j] * inflation) * (s * linear[j] * inflation)
            mean_radius += inflation + shift_squared
            variance_radius += inflation * (2 * inflation + 4 * shift_squared)
    exponent = s * (constant + 0.5 * s * exponent)
    phase = exponent.imag - 0.5 * np.arctan2(determinant.imag, determinant.real) - np.pi * turns
    size = np.exp(exponent.real) / np.sqrt(np.hypot(determinant.real, determinant.imag))
    value = complex(size * np.cos(phase), size * np.sin(phase)) * complex(width * cosh, -width * bend * sinh)
    if quantity == UPPER_TAIL:
        return value * s.conjugate() * (1 / (s.real**2 + s.imag**2))
    if quantity == LEVERAGE:
        return value * 0.5 * (mean_radius * mean_radius + variance_radius + len(square))
    return value
