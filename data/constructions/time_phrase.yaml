# 昨天他去了北京。 / 他昨天去了北京。
language: [zh, Chinese]
english_form: a time phrase before the subject

phrases:
  clause: {not: {deprel: [acl, xcomp]}}
  subject: {child_of: clause, deprel: nsubj}
  time:
    child_of: clause
    deprel: [nmod, obl, advmod]
    not: {form: [同时, 同時, 长期, 長期]}
    all:
      - &a_time
        - deprel: [nmod:tmod, obl:tmod]
        - form: [年, 月, 日, 天, 年代, 世纪, 世紀, 期间, 期間, 时期, 時期, 时候, 時候, 时代, 時代, 初期, 中期, 末期, 后期, 後期,
            今天, 昨天, 明天, 今年, 去年, 明年, 同年, 次年, 翌年, 每年, 每天, 今晚, 昨晚, 晚上, 早上, 夜晚,
            现在, 現在, 目前, 如今, 当时, 當時, 那时, 那時, 刚才, 剛才, 后来, 後來, 随后, 隨後, 此后, 此後, 其后, 其後,
            之后, 之後, 以后, 以後, 日后, 日後, 稍后, 稍後, 以前, 之前, 此前, 从前, 從前, 最近, 最初, 最后, 最後,
            最终, 最終, 起初, 原先, 将来, 將來, 有时, 有時, 待会儿, 待會兒]

english: [time subject, time，subject]
other: subject time

skip:
  no_clause_boundary:
    - written: english
      time: &inside
        before:
          not:
            - {upos: PUNCT, not: {form: [、, 》, ）, ”, 」]}}
            - form: [但, 但是, 而, 而且, 不过, 不過, 可是, 所以, 因此, 因为, 因為, 由于, 由於, 如果, 虽然, 雖然, 其实, 其實,
                觉得, 覺得, 认为, 認為, 指出, 表示, 相信, 知道, 说, 說]
    - {written: other, subject: *inside}
    - {written: english, subject: &ends {after: {upos: PUNCT}}}
    - {written: other, time: *ends}
  heavy_phrase:
    - subject: [{longer_than: 8}, {contains: {upos: PUNCT, not: {form: [·, 《, 》]}}}]
    - time: [{longer_than: 10}, {contains: {upos: PUNCT}}]
    - {written: other, subject: {longer_than: 5}} # with no comma between them, both must be short
    - {written: other, time: {longer_than: 6}}
    # These count characters, since one word may be a long name. A clause in the subject makes it heavy too.
    - {written: other, time: {text: '(\S ?){10}'}}
    - {written: english, time: {text: '(\S ?){13}'}}
    - {written: english, subject: [{text: '(\S ?){10}'}, {contains: {upos: VERB}, text: 的}]}
  # 于 leans on the verb, and 直至 may cover the whole sentence.
  bound_phrase:
    - time: [{first: {form: [于, 於, 比, 较, 較, 分别, 分別, 直至, 直到, 到, 至]}}, {last: {form: [呢, 吧, 啊]}}]
    - time: {text: ^(现|現|今|后|後)$}
    - subject: {first: {upos: ADP}}
    - {written: english, time: {text: ^(从|從|自), not: {text: (起|始|来|來|后|後)$}}} # its 以来 may close the clause
  may_refer_to_subject: {time: {contains: [{upos: VERB, not: {form: [在, 从, 從, 自, 开始, 開始, 起]}}, {form: [其, 他, 她]}]}}
  question_word: {time: {text: 什么|什麼|甚麼|几|幾|何}}
  # What stands before the time is a topic, and a topic is something known: not 三个人, 一些人 or the 人 of 有人.
  indefinite_subject:
    - written: english
      subject:
        - {contains: {upos: NUM, not: {text: ^第}}, not: {text: ^(这|這|那|该|該)}}
        - text: (^| )(一些|有些|有的|有人|某|若干|任何|所有|部分|部份|大部|[数數多几幾] ?[个個位名家])
        - text: (^| )(许多|許多|很多|不少|大量|大多|更多|众多|眾多|[多少][数數]|越[来來]越)
    - {written: english, subject: {after: {form: [有, 有人]}}, sentence: {text: '有 ?人'}}
  # With no preposition, a period that a noun names joins the subject: 公司会议期间 reads as the company's meeting.
  reads_as_compound:
    written: english
    time:
      - text: (期 ?[间間内內]|时期|時期|时代|時代|时候|時候|[初中末后後晚早] ?期|[古近现現当當] ?代|朝)$
        not: &has_a_preposition {text: '^(早 ?)?(在|自|从|從|自从|自從) '}
      - text: ' (之|以)?(前|后|後|时|時|间|間|内|內|中|初|末)$'
        not: [*has_a_preposition, {contains: {upos: NUM}}, {text: ^\S+ \S$, first: {upos: [ADV, PRON, DET]}}]
  # Two times would meet, or change places: 后来当时的市长, 他同年于五月.
  second_time:
    - subject: {child: *a_time}
    - {written: english, subject: {after: [*a_time, {upos: ADP, parent: *a_time}]}}
  ambiguous_attachment:
    # What follows the subject would seem to begin with the time phrase.
    - {written: english, subject: {after: {upos: [NUM, NOUN, PROPN, DET]}}}
    # The tree may have cut a phrase in two.
    - {written: other, time: {after: {upos: [NOUN, PROPN]}}}
    - subject: [{upos: [VERB, ADJ, ADV]}, {after: {form: [的, 之, 等, 及, 以及]}}]
