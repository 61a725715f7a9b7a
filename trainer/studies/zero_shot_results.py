"""The tables of a zero-shot run, and its wandb logs."""

import pandas as pd

from trainer.corpora.items import ALL, OVERALL
from trainer.stats.scores import score_columns, summarise
from trainer.studies.study import Study

Tables = tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]  # one model's scores, tokens and words


def write(study: Study, results: list[Tables]) -> None:
    settings, session, folder = study.settings, study.session, study.session.folder
    scores, tokens, words = (pd.concat(frames, ignore_index=True) for frames in zip(*results, strict=True))
    if "estimated" in scores:
        scores["estimated"] = scores["estimated"].eq(True)  # a causal model has no such column
    methods = score_columns(scores)
    scores = scores[list(dict.fromkeys([*scores.columns[:7], *methods, *scores.columns]))]
    raw = {"scores.parquet": scores, "scores.csv": scores, "tokens.parquet": tokens, "words.csv": words}
    for name, frame in raw.items():
        folder.write(name, frame)

    summary = summarise(scores, settings.seed)
    summary["signature"] = [
        session.signature(model, method, positions=settings.max_positions if f"{method}_se" in scores else None)
        for model, method in zip(summary["model"], summary["method"], strict=True)
    ]
    tables = {"summary": summary} | study.analyse(scores)
    for name, frame in tables.items():
        folder.write(f"{name}.csv", frame)
    _track(study, scores, tables)


def _track(study: Study, scores: pd.DataFrame, tables: dict[str, pd.DataFrame]) -> None:
    """The same keys for every model, so that wandb overlays them."""
    tracker = study.session.tracker
    bars: dict[str, dict[str, float]] = {}
    for model, own in scores.groupby("model", sort=False):
        values: dict[str, object] = {}
        for row in tables["summary"][tables["summary"]["model"] == model].to_dict("records"):
            key = row["method"] if row["condition"] == ALL else f"{row['method']}/{row['condition']}"
            values |= {f"{key}/{name}": row[name] for name in ("n", "mean", "sd", "ci_low", "ci_high")}
            values[f"{key}/distribution"] = (
                own.loc[own["condition"] == row["condition"], row["method"]].dropna().to_numpy()
            )
            bars.setdefault(f"{key}/mean", {})[str(model)] = row["mean"]
        for name, column in (("pairs", "accuracy"), ("ratios", "ratio")):
            for row in tables[name][tables[name]["model"] == model].to_dict("records") if name in tables else ():
                key = f"{row.get('method', 'target')}/{row['group']}/{column}"
                values[key] = row[column]
                if row["group"] == OVERALL or name == "ratios":
                    bars.setdefault(key, {})[str(model)] = row[column]
        tracker.start(str(model))
        tracker.log(values)
    tracker.log_comparison(bars)
