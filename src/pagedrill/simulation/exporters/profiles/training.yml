# Progress that a training job reports about itself. There are no standard names: the site can rename each.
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
