"""Every race, by group and by name."""

from benchmarks.races import features, targets, varied

GROUPS = {"targets": targets.RACES, "varied": varied.RACES, "features": features.RACES}
RACES = {race.name: race for races in GROUPS.values() for race in races}
