# trainer/grammar/language.py describes each key.
name: Italian
constructions: [pronoun, adjective, subject_order]

subject_pronouns:
  1sg: [io]
  2sg: [tu]
  3sg: [lui, lei]
  1pl: [noi]
  2pl: [voi]
  3pl: [loro]
other_pronouns: [egli, ella, esso, essa, essi, esse]

existential_verbs: [esserci, bisognare]
weather_verbs: [piovere, piovigginare, diluviare, nevicare, grandinare, tuonare, lampeggiare, albeggiare]
impersonal_phrases:
  fare: [freddo, caldo, fresco, buio, bello, brutto]
  essere: [tardi, presto, ora, notte, giorno, mezzogiorno, mezzanotte, estate, inverno, autunno, primavera]
impersonal_clitics: [si, se, s']
relative_words: [che, quale, quali]

contractions: {
  del: [di, il], dello: [di, lo], della: [di, la], dell': [di, l'], dei: [di, i], degli: [di, gli], delle: [di, le],
  al: [a, il], allo: [a, lo], alla: [a, la], all': [a, l'], ai: [a, i], agli: [a, gli], alle: [a, le],
  dal: [da, il], dallo: [da, lo], dalla: [da, la], dall': [da, l'], dai: [da, i], dagli: [da, gli], dalle: [da, le],
  nel: [in, il], nello: [in, lo], nella: [in, la], nell': [in, l'], nei: [in, i], negli: [in, gli], nelle: [in, le],
  sul: [su, il], sullo: [su, lo], sulla: [su, la], sull': [su, l'], sui: [su, i], sugli: [su, gli], sulle: [su, le]}
sound_changes:
  il lo i gli un uno quel quello quei quegli del dello dei degli nessun nessuno ciascun ciascuno alcun alcuno:
    [a, à, e, è, i, o, u, h, x, y, z, gn, pn, ps, sb, sc, sd, sf, sg, sl, sm, sn, sp, sq, sr, st, sv]
  la una quella della nessuna ed ad od: [a, à, e, è, i, o, u, h]

clitics: [mi, ti, si, ci, vi, lo, la, li, le, gli, ne, me, te, se, ce, ve, l', c', s', m', t', n']
preverbal_words: [non, già, mai, sempre, anche, pure, solo, soltanto, ancora, neanche, nemmeno, quasi, ben]
neutral_adverb: inoltre
person_endings:
  1sg: [o, ò, ai, ei, ii]
  2sg: [i]
  3sg: [a, e, à, è, ì, ò, fu]
  1pl: [mo]
  2pl: [te]
  3pl: [no, ro]
shared_verb_forms:
  1sg: [2sg, 3sg, 3pl] # che io parli, che tu parli; io sono, loro sono
  2sg: [3sg]
said_of_people: [abitare, accettare, affermare, aggiungere, amare, ammettere, annunciare, arrivare, ascoltare,
  aspettare, ballare, bere, cantare, capire, cenare, cercare, chiedere, comprare, conoscere, correre, credere,
  cucinare, decidere, dichiarare, dimenticare, dire, dormire, firmare, giocare, guardare, imparare, incontrare,
  insegnare, lavorare, leggere, mangiare, morire, nascere, pagare, parlare, pensare, piangere, preferire, promettere,
  raccontare, ricordare, ridere, rispondere, sapere, scoprire, scrivere, sentire, sostenere, sperare, spiegare,
  studiare, temere, vedere, vendere, viaggiare, vincere, vivere, volere, contento, felice, figlio, medico, stanco]

infinitive_endings: [are, ere, ire, rre]
gender_endings:
  masc: [mento, menti, ismo, aggio]
  fem: [zione, zioni, sione, sioni, tà, ezza, ezze, enza, enze, anza, anze, ura, ure]

fixed_adjectives: [bello, buono, grande, santo, vecchio, povero, nuovo, certo, stesso, proprio, unico, solo, semplice,
  puro, vero, falso, alto, basso, libero, pubblico, diverso, vario, numeroso, presente, maggiore, minore, migliore,
  peggiore, massimo, minimo, primo, secondo, terzo, ultimo, prossimo]
# Those that judge or grade what the noun names, and do not sort it into a kind as in bambini piccoli.
free_adjectives: [accurato, affascinante, allarmante, ambizioso, ampio, assurdo, attuale, breve, brillante, brusco,
  brutale, celebre, clamoroso, colossale, complesso, complicato, considerevole, costante, costoso, crescente, cruciale,
  debole, decisivo, delicato, delizioso, disastroso, divertente, doloroso, drammatico, drastico, duro, eccellente,
  eccessivo, efficace, elegante, elevato, emozionante, enorme, famoso, fantastico, feroce, fragile, generoso,
  gigantesco, grave, immenso, imponente, importante, impressionante, improvviso, inatteso, incredibile, inevitabile,
  inquietante, insolito, intenso, interessante, inutile, lento, lieve, lungo, lussuoso, magnifico, meraviglioso,
  misterioso, modesto, netto, notevole, orribile, ottimo, pericoloso, pesante, pessimo, piacevole, potente,
  preoccupante, prestigioso, prezioso, profondo, rapido, recente, rigoroso, rilevante, robusto, scarso, serio, severo,
  significativo, solido, sorprendente, spaventoso, spettacolare, spiacevole, splendido, stupendo, terribile, timido,
  tragico, tranquillo, tremendo, vasto, veloce, violento, vivace]
fixed_order_verbs: [esistere, essere, esserci, mancare, bastare, occorrere, restare, trattare, fare]
marked_inversion: true
inverting_verbs: [accadere, apparire, arrivare, aumentare, cadere, cessare, cominciare, continuare, crescere, crollare,
  diminuire, entrare, finire, giungere, iniziare, morire, nascere, partire, ritornare, scadere, scomparire, scoppiare,
  sparire, succedere, tornare, uscire]
quoting_words: [come]
after_inverted_subject: []
