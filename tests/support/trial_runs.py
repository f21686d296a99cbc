"""Made-up runs for the tests of `trial report`."""

import csv
import io

HEADER = ["arm", "task", "passed", "cost_usd"]


def runs_csv(rows, header=HEADER, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows([header, *rows])
    return text.getvalue()


def steady_runs(tasks=6, **factors):
    """Three runs a task. The control's mean on task N is N dollars, an arm's `factor` times it."""
    return [
        [arm, f"task-{task}", 1, round(task * factor * noise, 6)]
        for arm, factor in {"control": 1, **factors}.items()
        for task in range(1, tasks + 1)
        for noise in (0.9, 1, 1.1)
    ]


def report_on(machine, text, *words, code=0):
    return machine.json("trial", "report", machine.write("runs.csv", text), *words, code=code)
