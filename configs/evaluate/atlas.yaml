# How far is a model pulled towards English word order, in each language that has a treebank?
study: atlas
data:
  - UD_Armenian-ArmTDP
  - UD_Basque-BDT
  - UD_Chinese-GSDSimp
  - UD_Chinese-HK
  - UD_Croatian-SET
  - UD_Dutch-Alpino
  - UD_Estonian-EDT
  - UD_Finnish-TDT
  - UD_French-GSD
  - UD_German-GSD
  - UD_German-PUD
  - UD_Greek-GDT
  - UD_Hebrew-IAHLTwiki
  - UD_Hungarian-Szeged
  - UD_Italian-ISDT
  - UD_Lithuanian-ALKSNIS
  - UD_Persian-Seraji
  - UD_Polish-LFG
  - UD_Portuguese-Bosque
  - UD_Romanian-RRT
  - UD_Russian-GSD
  - UD_Slovak-SNK
  - UD_Spanish-AnCora
  - UD_Spanish-GSD
  - UD_Spanish-PUD
  - UD_Turkish-BOUN
  - UD_Ukrainian-ParlaMint
models:
  - google-bert/bert-base-multilingual-cased
atlas:
  max_pairs: 100
  varying_only: true
skip_unavailable: true
