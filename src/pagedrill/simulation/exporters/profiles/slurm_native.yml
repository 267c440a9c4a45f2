# slurmctld's own metrics, from Slurm 25.11. They give no node's state.
# A node's `scheduling` is 0 idle, 1 allocated, 2 down or 3 drained.
job: slurm
runs: cluster
host: slurm-01
port: 6817
paths: /metrics/*
version: "26.05"
needs: scheduler.up
families:
  - each: scheduler
    type: gauge
    metrics:
      slurm_nodes: {shows: node.scheduling >= 0}
      slurm_nodes_idle: {shows: node.scheduling == 0}
      slurm_nodes_alloc: {shows: node.scheduling == 1}
      slurm_nodes_down: {shows: node.scheduling == 2}
      slurm_nodes_drain: {shows: node.scheduling == 3}
      slurm_nodes_drained: {shows: node.scheduling == 3}
      slurm_nodes_draining: 0
      slurm_nodes_noresp: {shows: not node.ready}
      slurm_jobs_pending: {shows: pending, whole: true}
      slurm_jobs_running: {shows: job.running > 0}
      slurm_jobs_node_failed: 0
      slurm_slurmdbd_queue_size: 0
  - each: node
    labels: {node: "{node}"}
    metrics:
      slurm_node_gpus: {shows: gpu.offered >= 0, since: "26.05"}
      slurm_node_gpus_alloc: {shows: gpu.allocated == 1, since: "26.05"}
