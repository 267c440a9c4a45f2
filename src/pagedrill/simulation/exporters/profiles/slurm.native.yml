# They give no node's state.
# A node's `scheduling` is 0 idle, 1 allocated, 2 down or 3 drained.
title: slurmctld's own metrics
checked_against: Source
settings: [collectors, version]
init: {prefix: slurm_}
job: slurm
runs: cluster
host: slurm-01
port: 6817
paths: /metrics/*
version: "26.05"
oldest_version: "25.11"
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
real_names: |  # slurmctld: its OpenMetrics plugin.
  slurm_account_jobs* slurm_jobs slurm_jobs_bootfail slurm_jobs_cancelled slurm_jobs_completed slurm_jobs_completing
  slurm_jobs_configuring slurm_jobs_cpus_alloc slurm_jobs_deadline slurm_jobs_expediting slurm_jobs_failed
  slurm_jobs_fed_requeued slurm_jobs_finished slurm_jobs_gpus_alloc slurm_jobs_hold slurm_jobs_memory_alloc
  slurm_jobs_nodes_alloc slurm_jobs_outofmemory slurm_jobs_powerup_node slurm_jobs_preempted slurm_jobs_requeued
  slurm_jobs_resizing slurm_jobs_revoked slurm_jobs_signaling slurm_jobs_stageout slurm_jobs_started
  slurm_jobs_suspended slurm_jobs_timeout slurm_node_cpus slurm_node_cpus_alloc slurm_node_cpus_effective
  slurm_node_cpus_idle slurm_node_memory_alloc_bytes slurm_node_memory_bytes slurm_node_memory_effective_bytes
  slurm_node_memory_free_bytes slurm_nodes_blocked slurm_nodes_cloud slurm_nodes_completing slurm_nodes_dyn_future
  slurm_nodes_dyn_normal slurm_nodes_external slurm_nodes_fail slurm_nodes_future slurm_nodes_invalid_reg
  slurm_nodes_maint slurm_nodes_mixed slurm_nodes_planned slurm_nodes_power_down slurm_nodes_power_up
  slurm_nodes_powered_down slurm_nodes_powering_up slurm_nodes_reboot_issued slurm_nodes_reboot_req slurm_nodes_resv
  slurm_nodes_unknown slurm_partition_jobs* slurm_partition_nodes* slurm_user_jobs*
