# Der Zug kommt heute an. / Heute kommt der Zug an.
language: [de, German]
english_form: the subject before the finite verb

phrases:
  clause:
    deprel: [root, conj, parataxis, ccomp]
    not: {child: {deprel: mark}}
  verb: {finite_verb_of: clause, takes: []}
  subject: {child_of: clause, deprel: nsubj}
  adverbial:
    child_of: clause
    deprel: [obl, advmod]
    not: [{deprel: obl:arg}, {upos: PART}, {form: [nicht, aber]}]
  # A weak pronoun comes before a noun subject, and after a pronoun: heute freut sich Anna, heute freut sie sich.
  early:
    child_of: clause
    optional: true
    form: &weak [sich, mich, dich, mir, dir, uns, euch, ihn, ihm, ihnen]
    not: [{child: {}}, {parent: &pronoun_subject {child: {deprel: nsubj, form: [ich, du, er, sie, es, wir, ihr, man]}}}]
  late: {child_of: clause, optional: true, form: *weak, not: {child: {}}, parent: *pronoun_subject}

english: subject verb early late adverbial
other: [adverbial verb early subject late, adverbial verb subject early late]

skip:
  question: {sentence: {contains: {form: "?"}}}
  no_clause_boundary:
    - written: english
      subject: &inside
        before: {not: [{form: [",", ":", ";", ".", und, aber, doch, denn]}, {upos: PUNCT, not: {before: {}}}]}
    - {written: other, adverbial: *inside}
    - {adverbial: {form: [dann, so, da], before: {form: ","}}} # wenn es regnet, dann ...
  relative_or_asked:
    - subject: &asked
        contains: [{feats: {PronType: [Rel, Int]}}, {form: [wo, wie, was, wer, warum, wann, woher, wohin]}]
    - adverbial: *asked
  heavy_phrase:
    - subject: &heavy [{longer_than: 8}, {contains: [{upos: PUNCT, not: {form: "-"}}, {finite: true}]}]
    - adverbial: *heavy
  doubtful_subject:
    - {written: english, subject: {form: es}} # it may only hold the first place
    - {written: english, subject: {first: {feats: {Polite: Form}}}}
    - subject: {form: ["'s", s]}
    - clause: {child: {deprel: expl, form: es}}
  negation:
    - subject: &negative {contains: [{lemma: [kein, keiner, niemand]}, {form: [nicht, nichts, nie, kaum, weder]}]}
    - adverbial: *negative
  # Prepositional phrases and times move freely, but of the adverbs only these mean the same in both places.
  bound_adverb:
    adverbial:
      not:
        - child: {deprel: case}
        - &time [{upos: [NOUN, NUM], deprel: obl:tmod}, {text: '\b(1\d|20)\d\d\b'}]
        - &free
          form: [heute, gestern, morgen, jetzt, nun, dann, danach, damals, früher, später, bald, zuvor, vorher,
            anschließend, inzwischen, mittlerweile, derzeit, zurzeit, bisher, bislang, seitdem, seither, zunächst,
            zuerst, zuletzt, anfangs, ursprünglich, schließlich, letztlich, letztendlich, kürzlich, neulich, künftig,
            gleichzeitig, zugleich, unterdessen, daraufhin, oft, häufig, manchmal, gelegentlich, meistens, meist,
            normalerweise, hier, dort, deshalb, deswegen, daher, somit, folglich, dadurch, dabei, trotzdem, dennoch,
            allerdings, jedoch, außerdem, zudem, zusätzlich, ansonsten, insgesamt, leider, natürlich, vielleicht,
            wahrscheinlich, vermutlich, möglicherweise, offenbar, offensichtlich, tatsächlich, eigentlich, angeblich,
            glücklicherweise, immerhin, jedenfalls, stattdessen, andererseits, übrigens, sicherlich, hoffentlich]
  # Trees do not tell an adverbial from a complement, which sounds odd in front: in Flammen ging es auf.
  may_be_complement:
    - written: english
      adverbial:
        child: {deprel: case, form: [auf, zu, über, um, als, wie, von, aus, mit, für, gegen]}
        not: *time
    - written: english
      adverbial:
        not: [*time, *free, {after: {not: [{upos: [PUNCT, VERB, AUX, CCONJ]}, {deprel: compound:prt}]}}]
  focused: {written: english, adverbial: {first: {form: [nur, eher, auch, sogar, erst, vor], upos: ADV}}}
  ambiguous_attachment:
    - {written: english, adverbial: {after: &clinging {form: [",", "-", "(", und, oder, bis, als, wie]}}}
    - {written: other, subject: {after: *clinging}}
  # These cannot follow an adverbial.
  weak_word_follows:
    - written: other
      subject:
        after: &weaker [{form: [ja, doch, denn, halt, dann]}, {upos: PRON, form: [es, sie, ihr]},
          {form: *weak, parent: {deprel: xcomp}}]
    - {written: other, late: {after: *weaker}}
