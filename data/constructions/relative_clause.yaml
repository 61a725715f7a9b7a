# Er hat das Buch, das ich mag, gelesen. / Er hat das Buch gelesen, das ich mag.
language: [de, German]
english_form: a relative clause beside its noun

phrases:
  relative:
    deprel: acl
    contains: {finite: true}
    first:
      - &pronoun {form: [der, die, das, den, dem, denen, dessen, deren, welcher, welche, welches, welchen, welchem]}
      - {upos: ADP, after: *pronoun}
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
    - {written: english, verb: &goes_on {not: {after: {form: [".", ",", "!", "?", ";", und]}}}}
    - {written: other, relative: *goes_on}
  heavy_clause: {relative: [{longer_than: 10}, {contains: {form: ","}}]}
  noun_in_first_place: {"...": {contains: {finite: true}}}
  # The clause could be heard as about the nearer noun.
  ambiguous_attachment: {written: english, "...": {contains: {upos: [NOUN, PROPN]}}}
