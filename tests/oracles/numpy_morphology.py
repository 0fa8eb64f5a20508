"""The plain twins of the morphology engine: each operator straight from its definition."""

import heapq
import itertools

import numpy as np

SQUARE = [(0, 0), (1, 0), (1, -1), (0, -1), (-1, -1), (-1, 0), (-1, 1), (0, 1), (1, 1)]
CROSS = [(0, 0), (1, 0), (-1, 0), (0, -1), (0, 1)]
HEXAGON = [(0, 0), (1, 0), (0, -1), (-1, -1), (-1, 0), (-1, 1), (0, 1)]


def transposed(points, odd):
    return [(-dx - (odd and dy % 2), -dy) for dx, dy in points]


def reached(points, odd, size):
    found = list(points)
    for _ in range(size - 1):
        sums = [(a + c + (odd and b % 2 and d % 2), b + d) for a, b in found for c, d in points]
        found = list(dict.fromkeys(found + sums))
    return found


def neighbours(a, points, odd):
    """For each point, the pixels that it leads to, masked where they are outside."""
    y, x = np.indices(a.shape)
    values, outside = [], []
    for dx, dy in points:
        to_x, to_y = x + dx + (odd & y & dy & 1), y + dy
        outside.append((to_x < 0) | (to_x >= a.shape[1]) | (to_y < 0) | (to_y >= a.shape[0]))
        values.append(a[to_y.clip(0, a.shape[0] - 1), to_x.clip(0, a.shape[1] - 1)])
    shape = (len(points), *a.shape)
    return np.ma.array(np.array(values, np.int64).reshape(shape), mask=np.reshape(outside, shape))


def extreme(highest, a, points, odd=False, size=1, border=None):
    neutral = np.iinfo(a.dtype).min if highest else np.iinfo(a.dtype).max
    for _ in range(size):
        stack = neighbours(a, points, odd).filled(neutral if border is None else border)
        a = (np.max if highest else np.min)(stack, axis=0, initial=neutral).astype(a.dtype)
    return a


def until_stable(a, step):
    while not np.array_equal(after := step(a), a):
        a = after
    return a


def reconstruct(highest, marker, limit, points, odd=False):
    clip = np.minimum if highest else np.maximum
    read = [(0, 0), *transposed(points, odd)]
    return until_stable(clip(marker, limit), lambda a: clip(extreme(highest, a, read, odd), limit))


def rank(a, points, odd, fraction):
    stack = neighbours(a, points, odd)
    count = stack.count(axis=0)
    place = np.minimum((count * fraction).astype(int), count - 1).clip(0)
    ordered = np.sort(np.concatenate([stack.filled(1 << 20), [a + np.int64(1 << 21)]]), axis=0)
    return np.where(count, np.take_along_axis(ordered, place[None], 0)[0], a).astype(a.dtype)


def weighted_mean(a, points, odd, weights):
    stack, weights = neighbours(a, points, odd), np.array(weights, np.int64)[:, None, None]
    total = (stack.filled(0) * weights).sum(axis=0)
    divisor = (~np.ma.getmaskarray(stack) * abs(weights)).sum(axis=0).clip(1)
    return (np.sign(total) * (abs(total) // divisor)).astype(a.dtype)


def distance(a, points, odd, most, size=1):
    """The rim that an erosion removes is 1, and each unit step from there adds 1."""
    eroded = a = (a > 0).astype(np.uint8)
    for _ in range(size):
        eroded = extreme(False, eroded, points, odd)
    steps = ((a > 0) & (eroded == 0)).astype(np.int64)
    waiting = list(zip(*np.nonzero(steps), strict=True))
    for y, x in waiting:
        for other in _around(x, y, a.shape, points, odd):
            if a[other] and not steps[other]:
                steps[other] = steps[y, x] + 1
                waiting.append(other)
    return steps.clip(0, most)


def _around(x, y, shape, points, odd):
    for dx, dy in points:
        to_x, to_y = x + dx + (odd and y % 2 and dy % 2), y + dy
        if (dx, dy) != (0, 0) and 0 <= to_x < shape[1] and 0 <= to_y < shape[0]:
            yield to_y, to_x


def label(a, points, odd):
    labels, both = np.zeros(a.shape, np.int64), points + transposed(points, odd)
    for start in zip(*np.nonzero(a), strict=True):
        if not labels[start]:
            labels[start], waiting = labels.max() + 1, [start]
            while waiting:
                y, x = waiting.pop()
                for other in _around(x, y, a.shape, both, odd):
                    if a[other] == a[start] and not labels[other]:
                        labels[other] = labels[start]
                        waiting.append(other)
    return labels


def area_open(a, points, odd, area):
    result = np.full_like(a, a.min())
    for level in np.unique(a):
        labels = label(a >= level, points, odd)
        result[(labels > 0) & (np.bincount(labels.ravel())[labels] >= area)] = level
    return result


def flood(a, markers, points, odd, with_lines):
    """The basins, and where the lines are."""
    labels, settled, queued, age = markers.copy(), markers > 0, markers > 0, itertools.count()
    queue = [(a[at], next(age), at) for at in zip(*np.nonzero(markers), strict=True)]
    heapq.heapify(queue)
    while queue:
        _, _, at = heapq.heappop(queue)
        around = list(_around(at[1], at[0], a.shape, points, odd))
        if with_lines:
            settled[at] = True
            for other in filter(settled.__getitem__, around):
                labels[at] = labels[at] or labels[other]
                settled[at] &= labels[at] == labels[other]
            if not settled[at]:
                continue
        for other in around:
            if not queued[other]:
                queued[other], labels[other] = True, 0 if with_lines else labels[at]
                heapq.heappush(queue, (a[other], next(age), other))
    return labels, ~settled


def spiral(side):
    """A corridor of 255, one pixel wide, from the top left corner to the middle."""
    maze = np.zeros((side, side), np.uint8)
    for near in range(0, (side + 1) // 2, 2):
        far = side - 1 - near
        maze[near, max(near - 2, 0) : far + 1] = maze[near : far + 1, far] = 255
        maze[far, near : far + 1] = maze[near + 2 : far + 1, near] = 255
    return maze
