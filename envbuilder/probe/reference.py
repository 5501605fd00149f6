"""Compute a small network and its gradients in plain Python. A GPU's results must match these.

    features = relu(conv2d(images, filters))     no padding, stride 1, no flip: cross-correlation
    outputs  = features.reshape(BATCH, FEATURES) @ weights
    loss     = mean((outputs - targets) ** 2)

Arrays are flat lists in row-major order.
"""

from __future__ import annotations

import random
from itertools import product
from typing import Any, Iterator, Sequence

# Far above float32 rounding, Winograd and FFT convolutions included; far below any real mistake.
TOLERANCE = 5e-3

BATCH, CHANNELS, SIDE, FILTERS, WINDOW, CLASSES = 2, 3, 6, 4, 3, 5
MAP_SIDE = SIDE - WINDOW + 1
FEATURES = FILTERS * MAP_SIDE**2

IMAGE_SHAPE = (BATCH, CHANNELS, SIDE, SIDE)
FILTER_SHAPE = (FILTERS, CHANNELS, WINDOW, WINDOW)
MAP_SHAPE = (BATCH, FILTERS, MAP_SIDE, MAP_SIDE)
WEIGHT_SHAPE = (FEATURES, CLASSES)
TARGET_SHAPE = (BATCH, CLASSES)


def _odd_multiples(seed: int, shape: Sequence[int], unit: float) -> list[float]:
    """Return random odd multiples of `unit`, which are exact in every float format.

    A sum of 27 odd products is never 0, where ReLU has no gradient.
    """
    generator = random.Random(seed)
    return [(2 * int(8 * generator.random()) - 7) * unit for _ in product(*map(range, shape))]


IMAGES = _odd_multiples(1, IMAGE_SHAPE, 1 / 8)
FILTER_VALUES = _odd_multiples(2, FILTER_SHAPE, 1 / 16)
WEIGHTS = _odd_multiples(3, WEIGHT_SHAPE, 1 / 32)
TARGETS = _odd_multiples(4, TARGET_SHAPE, 1 / 8)


def nested(values: Sequence[float], shape: Sequence[int]) -> list[Any]:
    if len(shape) == 1:
        return list(values)
    size = len(values) // shape[0]
    return [nested(values[start : start + size], shape[1:]) for start in range(0, len(values), size)]


def _taps() -> Iterator[tuple[int, int, int]]:
    """Yield each product of the convolution, as indexes into the map, the images and the filters."""
    for cell, (image, kernel, row, column) in enumerate(product(*map(range, MAP_SHAPE))):
        for tap, (channel, down, right) in enumerate(product(*map(range, FILTER_SHAPE[1:]))):
            pixel = ((image * CHANNELS + channel) * SIDE + row + down) * SIDE + column + right
            yield cell, pixel, kernel * CHANNELS * WINDOW**2 + tap


def convolve(filters: Sequence[float]) -> list[float]:
    maps = [0.0] * (BATCH * FEATURES)
    for cell, pixel, tap in _taps():
        maps[cell] += IMAGES[pixel] * filters[tap]
    return maps


def multiply(features: Sequence[float], weights: Sequence[float]) -> list[float]:
    return [
        sum(features[row * FEATURES + k] * weights[k * CLASSES + column] for k in range(FEATURES))
        for row, column in product(range(BATCH), range(CLASSES))
    ]


def evaluate(
    filters: Sequence[float], weights: Sequence[float]
) -> tuple[float, list[float], list[float], list[float]]:
    """Return the loss, the outputs, and the loss's gradients for the filters and for the weights."""
    features = [max(value, 0.0) for value in convolve(filters)]
    outputs = multiply(features, weights)
    errors = [output - TARGETS[index] for index, output in enumerate(outputs)]
    by_weights, by_maps = [0.0] * len(weights), [0.0] * len(features)
    for row, k, column in product(range(BATCH), range(FEATURES), range(CLASSES)):
        by_output = 2 * errors[row * CLASSES + column] / len(errors)
        cell, weight = row * FEATURES + k, k * CLASSES + column
        by_weights[weight] += by_output * features[cell]
        by_maps[cell] += by_output * weights[weight] * (features[cell] > 0)
    by_filters = [0.0] * len(filters)
    for cell, pixel, tap in _taps():
        by_filters[tap] += by_maps[cell] * IMAGES[pixel]
    return sum(error**2 for error in errors) / len(errors), outputs, by_filters, by_weights
