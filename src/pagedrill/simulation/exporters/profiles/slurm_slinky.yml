# The Slinky project's slurm-exporter, v0.3. It counts states, whatever the suffix, and gives no node's state.
# A node's `scheduling` is 0 idle, 1 allocated, 2 down or 3 drained.
job: slurm
runs: cluster
host: slurm-01
port: 8080
needs: scheduler.up
families:
  - each: scheduler
    type: gauge
    metrics:
      slurm_nodes_total: {shows: node.scheduling >= 0}
      # Drain is a flag beside the state, so a drained node is idle too.
      slurm_nodes_idle_total: {shows: node.scheduling == 0, plus: node.scheduling == 3}
      slurm_nodes_allocated_total: {shows: node.scheduling == 1}
      slurm_nodes_down_total: {shows: node.scheduling == 2}
      slurm_nodes_drain_total: {shows: node.scheduling == 3}
      slurm_nodes_notresponding_total: {shows: not node.ready}
      slurm_jobs_pending_total: {shows: pending, whole: true}
      slurm_jobs_running_total: {shows: job.running > 0}
      slurm_jobs_nodefail_total: 0
      slurm_scheduler_dbdagentqueue_total: 0
