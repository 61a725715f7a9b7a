"""The classifier's good and bad examples, as minimal pairs for frozen models."""

from trainer.corpora.items import Item
from trainer.grammar.prodrop.examples import as_pairs
from trainer.inputs.examples import generated_examples
from trainer.studies.sentences.study import SentencesStudy


class CorruptionsStudy(SentencesStudy):
    def read_items(self) -> list[Item]:
        self.inputs.resolve()
        examples, _ = generated_examples(self.settings, self.inputs, self.settings.rule or "strict")
        return self.prompted(as_pairs(examples))
