# It exits when a Slurm command fails.
# A node's `scheduling` is 0 idle, 1 allocated, 2 down or 3 drained.
title: vpenso's prometheus-slurm-exporter
checked_against: Source
settings: [collectors]
init: {rank: 4, prefix: slurm_}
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
real_names: |  # prometheus-slurm-exporter: its source.
  slurm_account_cpus_running slurm_account_fairshare slurm_account_jobs_pending slurm_account_jobs_running
  slurm_account_jobs_suspended slurm_cpus_alloc slurm_cpus_idle slurm_cpus_other slurm_cpus_total slurm_gpus_utilization
  slurm_node_cpu_alloc slurm_node_cpu_idle slurm_node_cpu_other slurm_node_mem_alloc slurm_node_mem_total
  slurm_nodes_comp slurm_nodes_resv slurm_partition_cpus_allocated slurm_partition_cpus_idle slurm_partition_cpus_other
  slurm_partition_cpus_total slurm_partition_jobs_pending slurm_queue_cancelled slurm_queue_completed
  slurm_queue_completing slurm_queue_configuring slurm_queue_failed slurm_queue_pending_dependency slurm_queue_preempted
  slurm_queue_suspended slurm_queue_timeout slurm_scheduler_backfill_depth_mean slurm_scheduler_backfill_last_cycle
  slurm_scheduler_backfill_mean_cycle slurm_scheduler_backfilled_heterogeneous_total
  slurm_scheduler_backfilled_jobs_since_cycle_total slurm_scheduler_backfilled_jobs_since_start_total
  slurm_scheduler_cycle_per_minute slurm_scheduler_last_cycle slurm_scheduler_mean_cycle slurm_scheduler_queue_size
  slurm_scheduler_threads slurm_user_cpus_running slurm_user_jobs_pending slurm_user_jobs_running
  slurm_user_jobs_suspended
