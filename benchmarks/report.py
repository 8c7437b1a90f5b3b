"""A race's results, set against its targets."""

from benchmarks.display import ABSENT, gap, megabytes, seconds, verdict

SUMMARY = ["Race", "leastwise", "Peer", "Peer's", "Ratio", "Target", "Result"]


def _label(result):
    return result.contestant.name + (f", tol={result.tol:g}" if result.tol else "")


def _remark(race, result):
    if result.failure:
        return result.failure
    ours = result.contestant is race.ours
    remarks = []
    if not result.within(race.our_accuracy if ours else race.peer_accuracy):
        remarks.append("not accurate enough")
    if result.contestant.max_rows:
        remarks.append(f"scaled from {result.contestant.max_rows:,} rows")
    return "; ".join(remarks)


def contestants(page, race, results, rows):
    header = ["Contestant", "Time", "Runs", "Gap", "First call", "Peak memory"]
    lines = []
    for result in results:
        line = [
            _label(result),
            seconds(result.seconds),
            str(len(result.times) or 1) if result.seconds else ABSENT,
            gap(result.gap),
            seconds(result.first),
            megabytes(result.peak),
        ]
        if race.per_row:
            line.append(f"{rows / result.seconds:,.0f}" if result.seconds else ABSENT)
        lines.append([*line, _remark(race, result)])
    page.table([*header, *["Rows/s"] * race.per_row, "Remark"], lines)


def _comparison(race, name, ours, peer, target, measure="seconds", show=seconds):
    mine = None if ours.failure else getattr(ours, measure)
    theirs = peer and getattr(peer, measure)
    ratio, outcome = ABSENT, ABSENT if mine and not race.peers else "no result"
    if mine and theirs:
        ratio = f"{theirs / mine:.2f}x"
        outcome = verdict(theirs / mine >= target) if target else ABSENT
    if not ours.failure and not ours.within(race.our_accuracy):
        outcome = f"{verdict(False)}: gap {gap(ours.gap)}"
    rival = peer.contestant.name if peer else "none qualified" if race.peers else "none"
    return [
        name,
        show(mine),
        rival,
        show(theirs),
        ratio,
        f"{target:g}x" if target else ABSENT,
        outcome,
    ]


def comparisons(race, results):
    """Rows under `SUMMARY`: against the fastest accurate peer, then for any further target."""
    ours, *peers = results
    accurate = [peer for peer in peers if peer.within(race.peer_accuracy)]
    fastest = min(accurate, key=lambda peer: peer.seconds, default=None)
    rows = [_comparison(race, race.name, ours, fastest, race.target)]
    by_name = {peer.contestant.name: peer for peer in accurate}
    for name, target in race.peer_targets.items():
        rows.append(_comparison(race, race.name, ours, by_name.get(name), target))
    if race.memory_target:
        name = f"{race.name} (memory)"
        rows.append(_comparison(race, name, ours, fastest, race.memory_target, "peak", megabytes))
    return rows


def conclusions(page, rows, floors, ours):
    lines = [
        f"{name}: {ratio} against {rival}; target {target}: {outcome}"
        for name, _, rival, _, ratio, target, outcome in rows
        if outcome != ABSENT or ratio != ABSENT
    ]
    for what, floor in floors.items():
        distance = f"; we take {ours.seconds / floor:.1f} times that" if ours.seconds else ""
        lines.append(f"Limit: {what} takes {seconds(floor)}{distance}")
    page.items(lines)
