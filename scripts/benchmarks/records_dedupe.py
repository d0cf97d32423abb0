"""dedupe at its defaults, for records.py to run in dedupe's own environment: RECORDS JUDGED OUT."""

import csv
import sys
from pathlib import Path

import dedupe


def main(records_path: str, judged_path: str, out_path: str) -> None:
    with Path(records_path).open(encoding="utf-8", newline="") as file:
        rows = {row.pop("id"): row for row in csv.DictReader(file)}
    records = {key: {name: text.strip().lower() or None for name, text in row.items()} for key, row in rows.items()}
    examples: dict[str, list] = {"match": [], "distinct": []}
    with Path(judged_path).open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            examples["match" if row["link"] == "must" else "distinct"].append(
                (records[row["source"]], records[row["target"]])
            )

    incomplete = {name for record in records.values() for name, text in record.items() if text is None}
    fields = [dedupe.variables.String(name, has_missing=name in incomplete) for name in next(iter(records.values()))]
    model = dedupe.Dedupe(fields)
    model.mark_pairs(examples)
    model.prepare_training(records)
    model.train()
    with Path(out_path).open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["node", "cluster"])
        for number, (keys, _) in enumerate(model.partition(records)):
            writer.writerows((key, number) for key in keys)


if __name__ == "__main__":
    main(*sys.argv[1:])
