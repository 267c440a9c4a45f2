# vpenso's prometheus-slurm-exporter. It exits when a Slurm command fails.
# A node's `scheduling` is 0 idle, 1 allocated, 2 down or 3 drained.
job: slurm
runs: cluster
host: slurm-01
port: 8080
needs: scheduler.up
off_by_default: [gpus]
families:
  - each: scheduler
    type: gauge
    metrics:
      slurm_nodes_idle: {shows: node.scheduling == 0}
      slurm_nodes_alloc: {shows: node.scheduling == 1}
      slurm_nodes_down: {shows: node.scheduling == 2}
      slurm_nodes_drain: {shows: node.scheduling == 3}
      slurm_nodes_mix: 0
      slurm_nodes_err: 0
      slurm_nodes_fail: 0
      slurm_nodes_maint: 0
      slurm_queue_pending: {shows: pending, whole: true}
      slurm_queue_running: {shows: job.running > 0}
      slurm_queue_node_fail: 0
      slurm_scheduler_dbd_queue_size: 0
  - each: scheduler
    type: gauge
    collector: gpus
    metrics:
      slurm_gpus_total: {shows: gpu.offered >= 0}
      slurm_gpus_alloc: {shows: gpu.allocated == 1}
      slurm_gpus_idle: {shows: gpu.allocated == 0}
  # Only its per-node series say which node. Their `status` label changes with the state.
  - each: node
    type: gauge
    labels: {node: "{node}"}
    metrics:
      slurm_node_cpu_total:
        - {base: 224, labels: {status: idle}, while: scheduling == 0}
        - {base: 224, labels: {status: allocated}, while: scheduling == 1}
        - {base: 224, labels: {status: down*}, while: scheduling == 2}
        - {base: 224, labels: {status: drained}, while: scheduling == 3}
