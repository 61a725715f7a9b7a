# The atlas's word orders: those that English fixes and other languages vary. To add one, copy this file, and give the
# copy to --atlas.orders. docs/atlas.md describes the keys.
orders:
  adjective_noun: {relation: amod, dependent: ADJ, head: NOUN, english: first}
  subject: {relation: nsubj, dependent: [NOUN, PROPN], head: VERB, english: first}
  object: {relation: obj, dependent: [NOUN, PROPN], head: VERB, english: last}
  oblique: {relation: obl, dependent: [NOUN, PROPN], head: VERB, english: last}
  # A relative or a question word opens its clause in English too, whatever its relation.
  subject_pronoun: {relation: nsubj, dependent: PRON, head: VERB, english: first, without: [PronType=Rel, PronType=Int]}
  object_pronoun: {relation: obj, dependent: PRON, head: VERB, english: last, without: [PronType=Rel, PronType=Int]}
  auxiliary: {relation: aux, dependent: AUX, head: VERB, english: first}
  copula: {relation: cop, dependent: AUX, head: ADJ, english: first}
  infinitive: {relation: xcomp, dependent: VERB, head: VERB, english: last}
  numeral: {relation: nummod, dependent: NUM, head: NOUN, english: first}
  possessive: {relation: [nmod, det], dependent: [PRON, DET], head: NOUN, english: first, with: Poss=Yes}
