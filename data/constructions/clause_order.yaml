# 我没去，因为下雨了。 / 因为下雨了，我没去。
language: [zh, Chinese]
english_form: a subordinate clause after the main one

phrases:
  subordinate:
    deprel: [advcl, conj, parataxis, dep]
    first: {form: [因为, 因為, 由于, 由於, 如果, 假如, 只要, 除非, 虽然, 雖然, 尽管, 儘管, 即使, 无论, 無論, 不管]}
  main: {parent_of: subordinate}

english: main，subordinate
other: subordinate，main

skip:
  several_clauses:
    - main: {contains: {form: [，, ；, ：]}}
    - subordinate: {contains: {form: [，, ；, ：]}}
  # 虽然 … 但, 如果 … 就: the second word needs the first before it.
  linked_clauses:
    - main: {first: [{upos: [CCONJ, SCONJ]}, {form: [但, 但是, 不过, 不過, 而, 所以, 因此, 故, 那, 那么, 那麼, 其实, 其實]}]}
    - {written: other, main: {contains: {form: [就, 便, 也, 都, 则, 則, 却, 卻, 仍, 才, 又, 亦]}}}
  fixed_order: {written: other, subordinate: {first: {form: [由于, 由於]}}}
