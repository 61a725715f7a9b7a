# Er hat das Buch, das ich mag, gelesen. / Er hat das Buch gelesen, das ich mag.
language: [de, German]
english_form: a relative clause beside its noun

phrases:
  relative:
    deprel: [acl, ccomp]
    contains: {finite: true}
    all:
      - - first:
            - &pronoun
              form: [der, die, das, den, dem, denen, dessen, deren, welcher, welche, welches, welchen, welchem]
            - {upos: ADP, after: *pronoun}
          deprel: acl
        - {first: {form: was}, parent: {form: [alles, etwas, nichts, das, vieles]}}
  noun: {parent_of: relative}
  # Only a verb that ends its clause can be passed.
  verb:
    verb_above: noun
    all: [[{finite: false}, {child: {deprel: mark}}, {deprel: acl}]]
    takes: {deprel: [aux, cop], before: {upos: [VERB, AUX, ADJ]}}

english: noun, relative, ... verb
other: noun ... verb, relative

skip:
  no_clause_boundary:
    - written: english
      verb: &goes_on {not: {after: {form: [".", ",", "!", "?", ";", und, "''", “, ”]}}}
    - {written: other, relative: *goes_on}
  heavy_clause:
    - relative: [{longer_than: 14}, {contains: {form: [",", "–", "--", ":"]}}]
    - {written: other, relative: {longer_than: 10}, verb: {not: {longer_than: 1}}}
  # ..., weil er den Mann, der dort wohnte, kannte: two finite verbs meet, and the second is stranded.
  stranded_verb:
    - {written: other, verb: {finite: true, not: {longer_than: 1}}}
    - {written: other, verb: {deprel: acl, contains: {finite: true}}}
  noun_in_first_place: {"...": {contains: {finite: true}}}
  # A clause that only adds a remark about a name or a person does not leave it.
  aside: {written: english, noun: [{upos: PROPN}, {last: {upos: PRON, feats: {PronType: Prs}}}]}
  # The clause could be heard as about a nearer noun that it agrees with.
  ambiguous_attachment:
    - {written: english, "...": [{longer_than: 6}, {contains: {upos: PROPN}}]}
    - {written: english, noun: &plural {upos: NOUN, not: {feats: {Number: Sing}}}, "...": {contains: *plural}}
    - {written: english, noun: &feminine {upos: NOUN, feats: {Gender: Fem, Number: Sing}}, "...": {contains: *feminine}}
    - written: english
      noun: &not_feminine {upos: [NOUN, PRON], not: {feats: {Gender: Fem}}, feats: {Number: Sing}}
      "...": {contains: {upos: NOUN, all: *not_feminine}}
