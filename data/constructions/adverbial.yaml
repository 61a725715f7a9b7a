# The shop closed in May. / In May, the shop closed.
language: [en, English]
english_form: an adverbial at the end of its clause

phrases:
  clause: {deprel: root, child: {deprel: [nsubj, expl]}}
  adverbial: {child_of: clause, deprel: [obl, advcl], not: {deprel: obl:agent}}

english: [clause adverbial, "clause, adverbial"]
other: ["adverbial, clause", adverbial clause]

skip:
  question: {sentence: {contains: {form: "?"}}}
  fronted_phrase: {clause: {first: [{deprel: [cc, advmod, case, mark, discourse]}, {finite: true}]}}
  several_clauses: {clause: {child: {deprel: [parataxis, ccomp]}}}
  heavy_phrase: {adverbial: {longer_than: 20}}
  # It would be heard as part of the last clause, or of an aside.
  ambiguous_attachment:
    written: other
    clause: [{child: {deprel: conj, child: {deprel: nsubj}}}, {contains: {deprel: acl:relcl}}, {text: ' , .*ing\b'}]
  connective:
    adverbial: {text: '(?i)^(at best|after all|(by|in) (comparison|contrast|fact)|on the other|as a result|like|with)\b'}
  participle: {adverbial: {deprel: advcl, not: {child: {deprel: mark}}, first: {not: {form: [when, once]}}}}
  # Trees do not tell an adverbial from a complement, which sounds odd in front: on rain, it depends.
  may_be_complement:
    written: english
    adverbial:
      not:
        - first: {form: [during, after, before, since, until, throughout, despite, because, due, according, when,
            if, although, though, while, once, unless, following, in, at, for]}
        - {deprel: advcl, first: {form: as}, child: {deprel: nsubj}}
        - deprel: obl:tmod
        - text: '\b(1\d|20)\d\d\b|[a-z]day\b'
