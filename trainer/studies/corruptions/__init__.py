"""The classifier's good and bad examples, as minimal pairs for frozen models."""

from trainer.corpora.items import Item
from trainer.grammar.examples import as_pairs
from trainer.studies.sentences.study import Sentences
from trainer.training.examples import generated_examples


class Corruptions(Sentences):
    def items(self) -> list[Item]:
        self.intake.resolve()
        examples, _ = generated_examples(self.settings, self.intake, self.settings.rule or "strict")
        return as_pairs(examples)


STUDY = Corruptions
