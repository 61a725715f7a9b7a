"""An encoder-decoder on minimal pairs of translations, beside minicons and beside the model's own loss.

minicons gives the decoder no start token, and so has other scores. Ours are held against the loss.
"""

import argparse
from operator import attrgetter

from benchmarks.harness import MINICONS, Measured, beside, compared, measure, show
from trainer.config.settings import DataSettings
from trainer.corpora.log import ReadLog
from trainer.corpora.sources import resolve
from trainer.corpora.treebank import read_treebanks
from trainer.inputs.pairs import read_constructions
from trainer.inputs.reading import Inputs
from trainer.pairs.table import sample_pairs
from trainer.reporting.terminal import Terminal


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="google/flan-t5-base")
    parser.add_argument("--pairs", type=int, default=32)
    parser.add_argument("--batches", type=int, nargs="+", default=[4, 8, 16], help="minicons gets the best of these")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()

    english = {
        sentence.sent_id: sentence.text for _, sentence in read_treebanks(resolve(["UD_English-PUD"]), ReadLog())
    }
    inputs = Inputs(DataSettings(data=["UD_Spanish-PUD"]), Terminal(quiet=True))
    pairs = sample_pairs(read_constructions(inputs, ["adjective", "subject_order"], 0).pairs, options.pairs, 0)
    texts = pairs[["english", "other"]].to_numpy().ravel().tolist()
    contexts = [f"Translate English to Spanish: {english[source]}" for source in pairs["source_id"].repeat(2)]

    job = {"model": options.model, "texts": texts, "contexts": contexts}
    # A shared machine's speed drifts, so the contenders take turns, and each keeps its best time.
    our_rounds = []
    their_rounds: dict[int, list[Measured]] = {size: [] for size in options.batches}
    for _ in range(options.rounds):
        our_rounds.append(measure("clozeprobe", methods=["causal"], **job))
        for size, rounds in their_rounds.items():
            rounds.append(measure("minicons_translation", MINICONS, batch=size, **job))
    ours = min(our_rounds, key=attrgetter("seconds"))
    theirs = {size: min(rounds, key=attrgetter("seconds")) for size, rounds in their_rounds.items()}
    loss = compared("its own loss, batch 8", ours, measure("own_loss", batch=8, **job), "causal")
    show(f"{options.model}: {len(pairs)} pairs of Spanish PUD", [*beside("minicons", ours, theirs, None), loss])


if __name__ == "__main__":
    main()
