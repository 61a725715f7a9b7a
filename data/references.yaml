# The works that a report's methods paragraph can cite, each under its BibTeX key.
# `models` are the Hub's names of the models that a work describes.
conneau2020:
  cited: Conneau et al. 2020
  models: [FacebookAI/xlm-roberta-base, FacebookAI/xlm-roberta-large]
  type: inproceedings
  author: Conneau, Alexis and Khandelwal, Kartikay and Goyal, Naman and Chaudhary, Vishrav and Wenzek, Guillaume and Guzmán, Francisco and Grave, Edouard and Ott, Myle and Zettlemoyer, Luke and Stoyanov, Veselin
  title: Unsupervised Cross-lingual Representation Learning at Scale
  booktitle: Proceedings of the 58th Annual Meeting of the Association for Computational Linguistics
  year: 2020
davidson2020:
  cited: Davidson et al. 2020
  type: inproceedings
  author: Davidson, Sam and Yamada, Aaron and Fernandez Mira, Paloma and Carando, Agustina and Sanchez Gutierrez, Claudia H. and Sagae, Kenji
  title: Developing {NLP} Tools with a New Corpus of Learner {S}panish
  booktitle: Proceedings of the Twelfth Language Resources and Evaluation Conference
  year: 2020
demarneffe2021:
  cited: de Marneffe et al. 2021
  type: article
  author: de Marneffe, Marie-Catherine and Manning, Christopher D. and Nivre, Joakim and Zeman, Daniel
  title: "{U}niversal {D}ependencies"
  journal: Computational Linguistics
  volume: 47
  number: 2
  year: 2021
devarda2022:
  cited: de Varda and Zamparelli 2022
  type: inproceedings
  author: de Varda, Andrea Gregor and Zamparelli, Roberto
  title: "Multilingualism Encourages Recursion: a Transfer Study with {mBERT}"
  booktitle: Proceedings of the 4th Workshop on Research in Computational Linguistic Typology and Multilingual NLP
  year: 2022
devlin2019:
  cited: Devlin et al. 2019
  models: [google-bert/bert-base-cased, google-bert/bert-base-uncased, google-bert/bert-base-chinese,
    google-bert/bert-base-multilingual-cased, google-bert/bert-base-multilingual-uncased]
  type: inproceedings
  author: Devlin, Jacob and Chang, Ming-Wei and Lee, Kenton and Toutanova, Kristina
  title: "{BERT}: Pre-training of Deep Bidirectional Transformers for Language Understanding"
  booktitle: "Proceedings of the 2019 Conference of the North {A}merican Chapter of the Association for Computational Linguistics: Human Language Technologies, Volume 1 (Long and Short Papers)"
  year: 2019
holm1979:
  cited: Holm 1979
  type: article
  author: Holm, Sture
  title: A Simple Sequentially Rejective Multiple Test Procedure
  journal: Scandinavian Journal of Statistics
  volume: 6
  pages: 65--70
  year: 1979
kauf2023:
  cited: Kauf and Ivanova 2023
  type: inproceedings
  author: Kauf, Carina and Ivanova, Anna
  title: A Better Way to Do Masked Language Model Scoring
  booktitle: "Proceedings of the 61st Annual Meeting of the Association for Computational Linguistics (Volume 2: Short Papers)"
  year: 2023
lopez:
  cited: Lopez, n.d.
  type: misc
  author: Lopez, Kezia
  title: Does Multilingual {BERT} Have an {E}nglish Accent?
  howpublished: Stanford CS224N project report
loshchilov2019:
  cited: Loshchilov and Hutter 2019
  type: inproceedings
  author: Loshchilov, Ilya and Hutter, Frank
  title: Decoupled Weight Decay Regularization
  booktitle: International Conference on Learning Representations
  year: 2019
papadimitriou2023:
  cited: Papadimitriou et al. 2023
  type: inproceedings
  author: Papadimitriou, Isabel and Lopez, Kezia and Jurafsky, Dan
  title: "Multilingual {BERT} has an accent: Evaluating {E}nglish influences on fluency in multilingual models"
  booktitle: "Findings of the Association for Computational Linguistics: EACL 2023"
  year: 2023
pimentel2024:
  cited: Pimentel and Meister 2024
  type: inproceedings
  author: Pimentel, Tiago and Meister, Clara
  title: How to Compute the Probability of a Word
  booktitle: Proceedings of the 2024 Conference on Empirical Methods in Natural Language Processing
  year: 2024
salazar2020:
  cited: Salazar et al. 2020
  type: inproceedings
  author: Salazar, Julian and Liang, Davis and Nguyen, Toan Q. and Kirchhoff, Katrin
  title: Masked Language Model Scoring
  booktitle: Proceedings of the 58th Annual Meeting of the Association for Computational Linguistics
  year: 2020
sanh2019:
  cited: Sanh et al. 2019
  models: [distilbert/distilbert-base-multilingual-cased, distilbert/distilbert-base-uncased]
  type: misc
  author: Sanh, Victor and Debut, Lysandre and Chaumond, Julien and Wolf, Thomas
  title: "{DistilBERT}, a distilled version of {BERT}: smaller, faster, cheaper and lighter"
  howpublished: arXiv:1910.01108
  year: 2019
wolf2020:
  cited: Wolf et al. 2020
  type: inproceedings
  author: Wolf, Thomas and Debut, Lysandre and Sanh, Victor and Chaumond, Julien and Delangue, Clement and Moi, Anthony and Cistac, Pierric and Rault, Tim and Louf, Rémi and Funtowicz, Morgan and Davison, Joe and Shleifer, Sam and von Platen, Patrick and Ma, Clara and Jernite, Yacine and Plu, Julien and Xu, Canwen and Le Scao, Teven and Gugger, Sylvain and Drame, Mariama and Lhoest, Quentin and Rush, Alexander M.
  title: "Transformers: State-of-the-Art Natural Language Processing"
  booktitle: "Proceedings of the 2020 Conference on Empirical Methods in Natural Language Processing: System Demonstrations"
  pages: 38--45
  year: 2020
