"""Fail unless every experiment has learnt the demo's scenes, so that a broken model shows."""

import sys

import pandas as pd

from bench.spec.study import load_study

LOWEST_MAP50 = 50


def main() -> None:
    study = load_study("demo")
    runs = pd.read_csv(study.layout.runs_table)
    worst = runs.groupby("experiment")["map50"].min().reindex(list(study.experiments))
    print(worst.round(1).to_string())
    if failed := worst.index[~(worst >= LOWEST_MAP50)].tolist():
        sys.exit(f"missing, or below an mAP50 of {LOWEST_MAP50}: {', '.join(failed)}")


if __name__ == "__main__":
    main()
