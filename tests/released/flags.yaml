evaluate: --config --print-config --data --skip-invalid --models --limit --seed --language --negatives
  --skip-unavailable --out --overwrite --columns.text --columns.label --columns.split --columns.good --columns.bad
  --columns.target --columns.context --columns.group --columns.condition --columns.id --wandb.mode --wandb.project
  --wandb.entity --study --methods --k --max-positions --rule --subjects --context --reference --cache --no-cache
  --batch-tokens --corpus.size --corpus.vocabulary --corpus.rule-probability --corpus.zipf-exponent
  --accent.constructions --accent.max-pairs --accent.max-natural --accent.max-words
train: --config --print-config --data --skip-invalid --models --limit --seed --language --negatives --skip-unavailable
  --out --overwrite --columns.text --columns.label --columns.split --columns.good --columns.bad --columns.target
  --columns.context --columns.group --columns.condition --columns.id --wandb.mode --wandb.project --wandb.entity
  --epochs --batch-size --lr --eps --weight-decay --warmup --clip --select --patience --class-weights --seeds --rule
  --one-class --shuffle-words --val-fraction --test-fraction --checkpoint-minutes --resume
extract: --data --skip-invalid --rule --language --out
generate: --size --vocabulary --rule-probability --zipf-exponent --seed --out --overwrite
predict: --data --skip-invalid --model --out --columns.text --columns.label --columns.split --columns.good --columns.bad
  --columns.target --columns.context --columns.group --columns.condition --columns.id
report: --out
