"""Logs of opinions from a simulator that shares no code with rowkin's, mostly with no influence.

A world says how opinions move by themselves, and who meets whom. In all of them the like-minded
meet more, so that partners reveal an actor's opinion.
"""

import itertools
from dataclasses import dataclass

import numpy as np
import pandas as pd

POSITIONS = np.linspace(-0.95, 0.95, 15)
N_COMMUNITIES = 4


def fixed(random, first, community):
    return lambda opinions: 0


def one_broadcaster(random, first, community):
    source, rate = random.uniform(-0.6, 0.6), random.uniform(0.04, 0.2)
    return lambda opinions: rate * (source - opinions)


def several_broadcasters(random, first, community):
    """Each actor listens to the one that is nearest now."""
    sources = np.linspace(-0.8, 0.8, random.integers(2, 5))
    rate = random.uniform(0.05, 0.25)
    return lambda opinions: (
        rate * (sources[np.abs(opinions[:, None] - sources).argmin(axis=1)] - opinions)
    )


def common_trend(random, first, community):
    trend = random.normal(0, 0.03)
    return lambda opinions: trend + random.normal(0, 0.04)


def random_walks(random, first, community):
    step = random.uniform(0.03, 0.15)
    return lambda opinions: random.normal(0, step, len(opinions))


def regression_to_the_mean(random, first, community):
    rate = random.uniform(0.1, 0.5)
    return lambda opinions: random.normal(-rate * opinions, 0.15)


def community_shocks(random, first, community):
    return lambda opinions: random.normal(0, 0.1, N_COMMUNITIES)[community]


def community_sources(random, first, community):
    sources = random.uniform(-0.9, 0.9, N_COMMUNITIES)[community]
    rate = random.uniform(0.05, 0.2)
    return lambda opinions: rate * (sources - opinions)


def polarisation(random, first, community):
    """Each opinion hardens by itself."""
    rate = random.uniform(0.05, 0.25)
    return lambda opinions: rate * opinions * (1 - opinions**2)


def news_cycles(random, first, community):
    """Each community's source swings to and fro, and now and then an actor is converted."""
    phases = random.uniform(0, 2 * np.pi, N_COMMUNITIES)[community]
    period = random.uniform(5, 14)
    times = itertools.count()

    def motion(opinions):
        sources = first / 2 + 0.5 * np.sin(2 * np.pi * next(times) / period + phases)
        is_converted = random.random(len(opinions)) < 0.02
        return 0.25 * (sources - opinions) + is_converted * random.normal(0, 0.5, len(opinions))

    return motion


@dataclass(frozen=True, kw_only=True)
class World:
    """`insularity` is the share of the meetings that are sought within one's community.

    `meeting` is "near" (more often, the nearer), "thresholds" (if they would attract or repel)
    or "all". With `waves`, a survey at every so many steps takes the place of the actions.
    `loudness` is the chance, in a step, that half of a community's meetings are with its leader.
    """

    motion: object = fixed
    actors: int = 60
    steps: int = 12
    attempts: int = 5
    actions: int = 8
    insularity: float = 0.0
    meeting: str = "near"
    acceptance: float = 0.5
    contrast: float = 1.3
    attraction: float = 0.0
    repulsion: float = 0.0
    mutual: bool = False
    neighbours: int = 0
    waves: int = 0
    loudness: float = 0.0

    def log(self, random):
        """The tables that `learn` reads, by the name of their option."""
        opinions = random.uniform(-1, 1, self.actors)
        community = np.arange(self.actors) % N_COMMUNITIES
        motion = self.motion(random, opinions, community)
        history, meetings = [opinions], []
        for time in range(self.steps):
            source, target = self._meet(opinions, random)
            meetings.append(pd.DataFrame({"time": time, "source": source, "target": target}))
            moved = opinions + self._influence(opinions, source, target) + motion(opinions)
            opinions = np.clip(moved, -1, 1)
            history.append(opinions)
        observe = self._survey if self.waves else self._actions
        return {"interactions": pd.concat(meetings), **observe(np.array(history), random)}

    def _meet(self, opinions, random):
        n_attempts = self.attempts * self.actors
        target = random.integers(self.actors, size=n_attempts)
        offset = random.integers(1, self.actors, n_attempts)
        if self.neighbours:
            reach = random.integers(1, self.neighbours // 2 + 1, n_attempts)
            offset = reach * random.choice([-1, 1], n_attempts)
        within = N_COMMUNITIES * random.integers(1, self.actors // N_COMMUNITIES, n_attempts)
        offset = np.where(random.random(n_attempts) < self.insularity, within, offset)
        source = (target + offset) % self.actors
        if self.loudness:
            leader = target % N_COMMUNITIES
            is_loud = random.random(N_COMMUNITIES) < self.loudness
            hears = is_loud[leader] & (random.random(n_attempts) < 0.5) & (leader != target)
            source = np.where(hears, leader, source)
        distance = np.abs(opinions[source] - opinions[target])
        is_logged = {
            "near": random.random(n_attempts) < np.exp(-distance / self.acceptance),
            "thresholds": (distance < self.acceptance) | (distance > self.contrast),
            "all": distance >= 0,
        }[self.meeting]
        return source[is_logged], target[is_logged]

    def _influence(self, opinions, source, target):
        gap = opinions[source] - opinions[target]
        rate = self.attraction * (np.abs(gap) < self.acceptance)
        rate -= self.repulsion * (np.abs(gap) > self.contrast)
        moves = np.bincount(target, rate * gap, self.actors)
        return moves - self.mutual * np.bincount(source, rate * gap, self.actors)

    def _actions(self, history, random):
        appeal = np.exp(-((history[:-1, :, None] - POSITIONS) ** 2) / (2 * 0.2**2))
        counts = random.multinomial(self.actions, appeal / appeal.sum(axis=2, keepdims=True))
        time, actor, action = np.nonzero(counts)
        columns = {"time": time, "actor": actor, "action": action}
        return {"actions": pd.DataFrame({**columns, "count": counts[counts > 0]})}

    def _survey(self, history, random):
        answers = np.clip(random.normal(history[:: self.waves], 0.1), -1, 1)
        wave, actor = np.indices(answers.shape).reshape(2, -1)
        columns = {"time": wave * self.waves, "actor": actor, "opinion": answers.ravel()}
        return {"survey": pd.DataFrame(columns)}


WITHOUT_INFLUENCE = {
    "fixed opinions": World(),
    "one broadcaster": World(motion=one_broadcaster),
    "several broadcasters": World(motion=several_broadcasters),
    "a common trend": World(motion=common_trend),
    "random walks": World(motion=random_walks),
    "regression to the mean": World(motion=regression_to_the_mean),
    "polarisation": World(motion=polarisation),
    "shocks to communities": World(motion=community_shocks, insularity=0.9),
    "a source for each community": World(motion=community_sources, insularity=0.9),
    "news cycles and loud leaders": World(motion=news_cycles, insularity=0.7, loudness=0.3),
}
