# There are no standard names: the site can rename each.
title: A training job's own steps per second, loss and NCCL stall
checked_against: Nothing, as there is no standard
init: {job: ^training$}
job: training
runs: cluster
host: training-metrics
port: 8000
customers: true
families:
  - each: job
    labels: {workload: "{name}", owner: "{owner}"}
    while: running
    metrics:
      training_steps_per_second: {shows: steps}
      training_steps_total: {counts: steps, whole: true}
      training_loss: {shows: loss}
      training_nccl_stalled: {shows: stalled}
