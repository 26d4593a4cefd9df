"""Laying out a workflow's steps from top to bottom, each below all that it needs."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import fmean

from runner.state.run_views import RunState, StepState
from runner.workflow import Graph, Step, Workflow

MOST_STEPS = 100
WIDTH, HEIGHT, GAP, DROP = 132, 32, 12, 26
_LANE = 8

Place = tuple[str, int]
"""A step and a row, which is its own or one that its lines pass through on their way down."""


@dataclass(frozen=True)
class Drawing:
    width: float
    height: float
    boxes: list[tuple[StepState | Step, float, float]]
    lines: list[str]
    box: tuple[int, int] = (WIDTH, HEIGHT)


def draw_graph(workflow: Workflow, run: RunState | None = None) -> Drawing | None:
    """With a run, the boxes hold the states of its steps."""
    if len(workflow.steps) > MOST_STEPS:
        return None
    needs = _direct_needs(Graph(workflow))
    row: dict[str, int] = {}
    above: dict[Place, list[Place]] = {}
    for step, before in needs.items():
        row[step] = max((row[need] + 1 for need in before), default=0)
        above[step, row[step]] = [(need, row[step] - 1) for need in before]
        for need in before:
            above |= {(need, n): [(need, n - 1)] for n in range(row[need] + 1, row[step])}
    middle, width = _arrange(above, set(row.items()))

    def top(place: Place) -> int:
        return 1 + place[1] * (HEIGHT + DROP)

    lines = []
    for place, uppers in above.items():
        x, y = middle[place], top(place)
        through = "" if row[place[0]] == place[1] else f"v{HEIGHT}"
        for upper in uppers:
            x0, bend = middle[upper], y - DROP / 2
            lines.append(f"M{x0},{y - DROP}C{x0},{bend} {x},{bend} {x},{y}{through}")
    steps: Sequence[StepState | Step] = run.steps if run else workflow.steps
    places = [(step, (step.id, row[step.id])) for step in steps]
    boxes = [(step, middle[place] - WIDTH / 2, float(top(place))) for step, place in places]
    return Drawing(width, max(map(top, above)) + HEIGHT + 1, boxes, lines)


def _direct_needs(graph: Graph) -> dict[str, list[str]]:
    """The needs that no other need implies. Lines for the rest would only add clutter."""
    ancestors: dict[str, set[str]] = {}
    direct = {}
    for step in graph.order:
        implied = {far for need in graph.needs[step] for far in ancestors[need]}
        direct[step] = [need for need in graph.needs[step] if need not in implied]
        ancestors[step] = implied | {*direct[step]}
    return direct


def _arrange(
    above: dict[Place, list[Place]], boxes: set[Place]
) -> tuple[dict[Place, float], float]:
    """Returns the x of each place, ordered to follow the row above, and the total width."""
    rows = defaultdict(list)
    for place in above:
        rows[place[1]].append(place)
    room = {place: (WIDTH if place in boxes else _LANE) + GAP for place in above}
    width = max(sum(room[place] for place in places) for places in rows.values())
    middle: dict[Place, float] = {}
    for _, places in sorted(rows.items()):
        places.sort(key=lambda place: fmean([middle[upper] for upper in above[place]] or [0]))
        middle[places[0]] = (width - sum(room[place] for place in places) + room[places[0]]) / 2
        for left, right in pairwise(places):
            middle[right] = middle[left] + (room[left] + room[right]) / 2
    return middle, width
