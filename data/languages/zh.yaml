# trainer/grammar/language.py describes each key.
name: Chinese
constructions: [time_phrase, clause_order]

# Each word stands in both scripts.
clause_rules: isolating
subject_pronouns:
  1sg: [我]
  2sg: [你, 妳]
  3sg: [他, 她]
  1pl: [我们, 我們]
  2pl: [你们, 你們]
  3pl: [他们, 他們, 她们, 她們]
other_pronouns: [您, 它, 牠, 它们, 它們, 牠们, 牠們, 咱, 咱们, 咱們]

existential_verbs: [有, 没有, 沒有, 没, 沒, 无, 無, 设有, 設有, 共有, 还有, 還有, 只有, 祇有, 有些, 存在, 出现, 出現,
  # set expressions, which have no subject
  是, 不是, 就是, 行, 对, 對, 谢谢, 謝謝, 多谢, 多謝, 对不起, 對不起, 再见, 再見, 要紧, 要緊, 差不多, 不如, 难以, 難以,
  例如, 比如, 包括, 据说, 據說, 据信, 據信, 可见, 可見, 由, 使]
weather_verbs: [下雨, 下雪, 刮风, 颳風, 打雷]
impersonal_phrases: {}
impersonal_clitics: []
relative_words: []
imperative_words: [请, 請, 别, 別, 不要, 快, 快点, 快點, 让, 讓, 吧, 啦, ！, "!"]
generic_words: [可, 可以, 能, 能够, 能夠, 不能, 要, 需, 需要, 须, 須, 必须, 必須, 应, 應, 应该, 應該, 该, 該,
  通常, 一般, 往往]
# Aspect, negation, and the particles of a question or a report.
episode_words: [了, 过, 過, 已, 已经, 已經, 曾, 曾经, 曾經, 正在, 刚, 剛, 才, 不, 没, 沒, 没有, 沒有, 未, 吗, 嗎, 呢]
