# A wandb sweep over the pro-drop classifier's recipe:
#   wandb sweep --project clozeprobe configs/sweeps/prodrop.yaml
#   wandb agent SWEEP
# Any setting of train.py can be a parameter.
program: train.py
method: bayes
run_cap: 20
metric:
  name: val/mcc
  goal: maximize
parameters:
  lr:
    distribution: log_uniform_values
    min: 1.0e-5
    max: 2.0e-4
  batch_size:
    values: [16, 32]
  warmup:
    values: [0.0, 0.1]
  models:
    value: google-bert/bert-base-multilingual-cased
  seeds:
    value: 0
  select:
    value: last  # wandb reads the last val/mcc, which is then the kept model's
command:
  - ${env}
  - ${interpreter}
  - ${program}
  - --config
  - prodrop
  - ${args}
