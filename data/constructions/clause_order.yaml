# 我没去，因为下雨了。 / 因为下雨了，我没去。
language: [zh, Chinese]
english_form: a subordinate clause after the main one

phrases:
  subordinate:
    # GSD and PUD hang most adverbial clauses as xcomp or ccomp.
    deprel: [advcl, conj, parataxis, dep, xcomp, ccomp]
    first: &conjunction
      form: [因为, 因為, 由于, 由於, 如果, 假如, 倘若, 只要, 除非, 一旦, 既然, 虽然, 雖然, 尽管, 儘管, 即使, 即便,
        无论, 無論, 不管]
    all: [[{before: {form: ，}}, {after: {form: ，}}]]
  main:
    parent_of: subordinate
    # What opens the whole sentence stays in front: 但是，如果 ...
    takes:
      not:
        deprel: [cc, mark, advmod, vocative, discourse, obl, nmod]
        after: [*conjunction, {form: ，, after: *conjunction}]
        not: {before: {not: {upos: PUNCT}}}

english: main，subordinate
other: subordinate，main

skip:
  several_clauses:
    - main: &several {contains: {form: [，, ；, ：, ","]}}
    - subordinate: *several
  # The tree has cut a clause short, or another clause goes on from it.
  no_clause_boundary:
    - {written: english, main: &inside {before: {not: {form: [。, ；, ：, ？, ！, “, 「]}}}}
    - {written: english, subordinate: &goes_on {after: {not: {form: [。, ；, ？, ！, ”, 」]}}}}
    - {written: other, subordinate: {before: {not: [{upos: [PUNCT, CCONJ]}, {form: [但, 但是]}]}}}
    - {written: other, main: *goes_on}
  # 虽然 … 但, 如果 … 就: the second word needs the first before it.
  linked_clauses:
    - main:
        first:
          - upos: [CCONJ, SCONJ]
          - form: [但, 但是, 不过, 不過, 而, 所以, 因此, 故, 那, 那么, 那麼, 其实, 其實, 否则, 否則, 于是, 於是, 又或]
    - {written: other, main: {child: {form: [就, 便, 也, 则, 則, 却, 卻, 才, 又, 亦, 就是]}}}
  fixed_order: {written: other, subordinate: {first: {form: [由于, 由於, 一旦]}}}
  # The clause that comes to stand first would lean on the other for who is meant.
  refers_back:
    - {written: english, subordinate: &pronoun {contains: {text: "^[他她它其这這][们們些样樣]?$"}}}
    - {written: other, main: *pronoun, subordinate: {not: *pronoun}}
    - {written: other, main: {not: [{contains: {deprel: nsubj}}, {first: {form: [请, 請]}}]}}
