"""Race leastwise against its peers. Needs Linux and the packages in benchmarks/requirements.txt."""

import argparse
from dataclasses import replace

from benchmarks import display, environment, report, runner
from benchmarks.limits import limits
from benchmarks.races import GROUPS, RACES
from benchmarks.worker import describe, preload


def parse_arguments():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help="races, groups or `all` (default: targets)")
    add("--scale", type=float, default=1.0, help="multiply the row counts")
    add("--seed", type=int, default=0)
    add("--repeats", type=int, help="timings each (default: five, or fewer of slow calls)")
    add("--list", action="store_true", help="list the races and stop")
    add("--markdown", action="store_true", help="print Markdown")
    add("--no-memory", action="store_true", help="skip the runs that measure memory")
    add("--peers", type=lambda text: text.split(","), help="only peers with these in their names")
    add("--sweep", action="store_true", help="show each peer at several tolerances instead")
    options = parser.parse_args()
    if options.scale <= 0 or options.seed < 0 or (options.repeats or 0) < 0:
        parser.error("--scale must be positive, and --seed and --repeats not negative")
    choices = {name: [race] for name, race in RACES.items()} | GROUPS | {"all": RACES.values()}
    names = options.names or ["all" if options.list else "targets"]
    if unknown := [name for name in names if name not in choices]:
        parser.error(f"no such race or group: {', '.join(unknown)} (see --list)")
    options.races = {race.name: race for name in names for race in choices[name]}
    peers = {peer.name for race in RACES.values() for peer in race.peers}
    if unknown := [word for word in options.peers or () if not any(word in p for p in peers)]:
        parser.error(f"no such peer: {', '.join(unknown)}")
    return options


def hold(race, options, page, memory_process):
    """Run and print one race; return its rows for the summary."""
    if options.peers:
        peers = [peer for peer in race.peers if any(word in peer.name for word in options.peers)]
        race = replace(race, peers=peers)
    with runner.built(race, options.scale, options.seed) as problem:
        rows = len(problem.y)
        if options.sweep:
            report.contestants(page, race, runner.sweep(race, problem), rows)
            return []
        floors = limits(problem.X)
        results = runner.run(race, problem, options.repeats)
    if not options.no_memory:
        timed = {result.contestant.name: result.tol for result in results if result.times}
        job = memory_process.submit(runner.peaks, race.name, options.scale, options.seed, timed)
        for result in results:
            result.peak = job.result().get(result.contestant.name)
    comparisons = report.comparisons(race, results)
    report.contestants(page, race, results, rows)
    report.conclusions(page, comparisons, floors, results[0])
    return comparisons


def main():
    options = parse_arguments()
    page = display.Page(options.markdown)
    if options.list:
        races = [(group, race) for group, races in GROUPS.items() for race in races]
        rows = [[group, r.name, r.title] for group, r in races if r.name in options.races]
        page.table(["Group", "Race", "Work"], rows)
        return
    environment.enter()
    preload()
    page.paragraph(f"{display.machine()} Seed {options.seed}, scale {options.scale:g}.")
    page.paragraph(runner.RULES)
    summary = []
    with runner.memory_process() as memory_process:
        for race in options.races.values():
            page.heading(f"{race.name}: {race.title}")
            if race.note:
                page.paragraph(race.note)
            try:
                summary += hold(race, options, page, memory_process)
            except ModuleNotFoundError as error:  # The package that holds its data.
                page.paragraph(describe(error))
                summary.append([race.name, *[display.ABSENT] * 5, describe(error)])
    if summary:
        page.heading("Summary")
        page.table(report.SUMMARY, summary)


if __name__ == "__main__":
    main()
